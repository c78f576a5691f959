#pragma once

#include <map>
#include <vector>

#include "vision/convert/option_table.hpp"

namespace opgraft::conversion {

/// What is appended to a network: the stored options with their defaults filled in, and the classes by number.
struct Settings {
  ConvertOptions stored = option_table().defaults();
  std::map<int, float> class_scores;
  std::vector<int> classes;  ///< Ascending; empty for all.

  /// A stored option that has a default, as in `settings[&ConvertOptions::score]`.
  template <class T>
  T operator[](std::optional<T> ConvertOptions::* option) const {
    return (stored.*option).value();
  }

  /// A threshold for each class.
  [[nodiscard]] Floats thresholds(int class_count) const;

  bool operator==(const Settings& other) const;
};

/// Refuses values that are out of range or cannot be meant together, before any file is read.
void validate(const ConvertOptions& options);

/// `options`, with these libraries before its own.
ConvertOptions with_plugins(ConvertOptions options, const PluginPaths& plugins);

/// `settings` with what the options set. Refuses a combination that the NMS form cannot honour.
Settings override_settings(Settings settings, const ConvertOptions& options, const Strings& names);

/// What `settings` put in force, with the IoU of whichever NMS runs.
std::optional<Thresholds> thresholds_of(const Settings& settings, std::optional<float> iou);

void override_preprocessing(Preprocessing& preprocessing, const ConvertOptions& options);

}  // namespace opgraft::conversion
