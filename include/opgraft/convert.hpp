#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "opgraft/detector_info.hpp"
#include "opgraft/graph.hpp"

namespace opgraft {

/// What follows the network.
enum class NmsForm {
  fused,      ///< One Detect node.
  batched,    ///< Decoding in ONNX operators, then BatchedNMSDynamic_TRT.
  efficient,  ///< Decoding in ONNX operators, then EfficientNMS_TRT.
  onnx,       ///< Standard ONNX operators only.
  none,       ///< Decoding alone: boxes [B,N,1,4] and scores [B,N,C].
};

/// Whose output names, types and padding the fused operator has.
enum class OutputStyle { detect, batched, efficient };

/// A setting that is left unset takes its default, or keeps its value in a model that was converted before.
struct ConvertOptions {
  static constexpr int dynamic_batch = -1;

  // What is detected. Classes are given by name or by number.
  std::optional<float> score;                 ///< Default 0.25.
  std::optional<float> iou;                   ///< Default 0.45.
  std::optional<int> max_detections;          ///< Default 300.
  std::optional<bool> multi_label;            ///< Every passing class of a box, not only its best.
  std::optional<bool> agnostic;               ///< Boxes of different classes suppress each other.
  std::optional<bool> diou;                   ///< Darknet's distance-IoU suppression.
  std::map<std::string, float> class_scores;  ///< Thresholds that replace `score` for some classes.
  std::vector<std::string> classes;           ///< Keep these classes only.

  // What is written.
  std::optional<NmsForm> nms;          ///< Default fused.
  std::optional<OutputStyle> outputs;  ///< Default detect.
  std::optional<int> batch;            ///< A size or `dynamic_batch`. Default: the model's own; 1 for Darknet.
  bool fp16 = false;
  bool fuse_heads = true;  ///< False keeps an export's own decoding, and reads its output.

  // What the file does not say.
  std::filesystem::path names;       ///< Class names: one per line, a data.yaml, or "coco".
  std::filesystem::path weights;     ///< Darknet; default: beside the cfg.
  float batch_norm_epsilon = 1e-5F;  ///< Darknet.
  std::string family;                ///< One of `detector_families()`; default: recognised.
  int width = 0;                     ///< The input size; 0 keeps the model's.
  int height = 0;
  std::vector<float> anchors;  ///< Width and height pairs in pixels, finest grid first.
  std::optional<Fit> fit;
  std::optional<bool> bgr;
  std::vector<float> mean;       ///< One or three values, on the 0-255 scale.
  std::vector<float> deviation;  ///< Likewise.

  /// Is told, a line at a time, what was recognised. Doubtful assumptions are warnings instead.
  std::function<void(const std::string&)> on_note;

  /// Libraries with operators that the model uses. A Detector or a Server adds those of its SessionOptions.
  PluginPaths plugins;

  /// A JSON file that says what an export's outputs hold; default: recognised.
  std::filesystem::path layout = {};
};

/// Turns a Darknet cfg or a detector's ONNX export into a model that gives detections and carries its DetectorInfo.
/// A model that was converted before comes back with only the given options changed. Throws Error.
[[nodiscard]] Model convert(const std::filesystem::path& path, const ConvertOptions& options = {});

/// The same for an ONNX model that is already in memory.
[[nodiscard]] Model convert(Model model, const ConvertOptions& options = {});

/// The values that `ConvertOptions::family` takes.
[[nodiscard]] std::vector<std::string> detector_families();

}  // namespace opgraft
