#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace opgraft {

struct Model;

/// How a picture of any size is brought to the network's size.
enum class Fit {
  stretch,    ///< Each axis is scaled on its own.
  letterbox,  ///< The aspect ratio is kept and the picture is centred.
  corner,     ///< The aspect ratio is kept and the picture sits at the top left.
};

/// From 8-bit RGB pixels to the network's planar input: `(pixel - mean) / deviation`, per input channel.
struct Preprocessing {
  int width = 0;
  int height = 0;
  int channels = 3;  ///< 1 for a network that takes grey pictures.
  Fit fit = Fit::letterbox;
  bool bgr = false;
  float border = 114;  ///< The pixel value around a fitted picture, before normalisation.
  std::array<float, 3> mean{0, 0, 0};
  std::array<float, 3> deviation{255, 255, 255};

  friend bool operator==(const Preprocessing&, const Preprocessing&) = default;
};

/// What the coordinates in a tensor are measured in.
enum class Space {
  none,       ///< It holds no coordinates.
  pixels,     ///< Pixels of the network's input.
  fractions,  ///< Fractions of the network's input.
};

/// A tensor and what it holds.
struct RoleTensor {
  std::string role;  ///< Such as "boxes".
  std::string tensor;
  Space space = Space::none;
  int point_size = 0;  ///< Of keypoints: 3, or 2 if they have no scores.

  friend bool operator==(const RoleTensor&, const RoleTensor&) = default;
};

/// The names of a detector's outputs. Their element types vary with the NMS form, so readers take those from the model.
struct DetectorOutputs {
  std::string count = "num_detections";  ///< [B,1] or [B]. Empty for a model that stops after decoding.
  std::string boxes = "boxes";           ///< [B,K,4], corners, by falling score.
  std::string scores = "scores";         ///< [B,K].
  std::string classes = "classes";       ///< [B,K], integers or floats.
  bool normalized = false;               ///< Boxes are fractions of the network's input rather than its pixels.
  std::vector<RoleTensor> further = {};  ///< The outputs of tasks beyond boxes.

  /// Every output that exists: the four above, whose roles are their members' names, then the further ones.
  [[nodiscard]] std::vector<RoleTensor> all() const;
  [[nodiscard]] std::optional<RoleTensor> find(std::string_view role) const;

  friend bool operator==(const DetectorOutputs&, const DetectorOutputs&) = default;
};

/// What a detection has to pass. It describes the graph; changing it changes no result.
struct Thresholds {
  float score = 0;
  std::optional<float> iou;  ///< Nothing for a model that needs no NMS.
  int max_detections = 0;
  bool by_class = false;  ///< Some classes have a score of their own, or are left out.

  friend bool operator==(const Thresholds&, const Thresholds&) = default;
};

/// What a caller needs besides the graph to use a converted detector. It travels inside the model and its engine.
struct DetectorInfo {
  /// The ONNX metadata entry that holds `to_json()`.
  static constexpr std::string_view metadata_key = "opgraft.detector";

  std::string family;
  std::string input;               ///< The name of the only input, [B,channels,height,width].
  std::vector<std::string> names;  ///< One per class; numbers where the model came without names.
  Preprocessing preprocessing;
  DetectorOutputs outputs;
  /// Nothing for a model that stops after decoding, or an engine that does not record them.
  std::optional<Thresholds> thresholds = {};

  /// One line of versioned JSON.
  [[nodiscard]] std::string to_json() const;
  /// Throws Error for text that is damaged or that a newer release wrote.
  [[nodiscard]] static DetectorInfo from_json(std::string_view json);

  friend bool operator==(const DetectorInfo&, const DetectorInfo&) = default;
};

/// Nothing for a model that `convert` did not write.
[[nodiscard]] std::optional<DetectorInfo> detector_info(const Model& model);

}  // namespace opgraft
