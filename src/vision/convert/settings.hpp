#pragma once

#include <map>
#include <vector>

#include "opgraft/convert.hpp"

namespace opgraft::conversion {

/// What is appended to a network: ConvertOptions with its defaults filled in and its classes numbered.
struct Settings {
  float score = 0.25F;
  float iou = 0.45F;
  int max_detections = 300;
  bool multi_label = false;
  bool agnostic = false;
  bool diou = false;
  std::map<int, float> class_scores;
  std::vector<int> classes;  ///< Ascending; empty for all.
  NmsForm nms = NmsForm::fused;
  OutputStyle outputs = OutputStyle::detect;

  /// A threshold for each class.
  [[nodiscard]] Floats thresholds(int class_count) const;

  bool operator==(const Settings&) const = default;
};

/// Refuses each value that is out of its own range.
void validate_ranges(const ConvertOptions& options);
/// That, and values that cannot be meant together, before any file is read.
void validate(const ConvertOptions& options);

/// `options`, with these libraries before its own.
ConvertOptions with_plugins(ConvertOptions options, const PluginPaths& plugins);

/// `settings` with what the options set. Refuses a combination that the NMS form cannot honour.
Settings override_settings(Settings settings, const ConvertOptions& options, const Strings& names);

/// What `settings` put in force, with the IoU of whichever NMS runs.
std::optional<Thresholds> thresholds_of(const Settings& settings, std::optional<float> iou);

void override_preprocessing(Preprocessing& preprocessing, const ConvertOptions& options);

}  // namespace opgraft::conversion
