#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "opgraft/detector_info.hpp"
#include "opgraft/graph.hpp"

// What every reader of a detector produces and every NMS form consumes.
namespace opgraft::conversion {

struct Coding;

enum class Activation { none, sigmoid, softmax };

struct Head {
  std::vector<std::string> tensors;  ///< One, or one for each part, in the order that the coding names.
  int width = 0;                     ///< In cells.
  int height = 0;
  float stride_x = 0;  ///< Input pixels per cell.
  float stride_y = 0;
  std::vector<float> anchors;  ///< Width and height pairs in input pixels (for [region] too), after the mask.
  float scale_xy = 1;

  [[nodiscard]] int boxes_per_cell() const { return anchors.empty() ? 1 : static_cast<int>(anchors.size() / 2); }
  [[nodiscard]] std::int64_t boxes() const { return std::int64_t{width} * height * boxes_per_cell(); }
};

/// Decoded rows: a box in input pixels, optional objectness, and a score for each class.
struct RowLayout {
  std::int64_t count = 0;
  bool channels_first = false;  ///< [B,columns,N] rather than [B,N,columns].
  bool objectness = false;
  bool corners = false;     ///< xyxy rather than centre and size.
  bool labelled = false;    ///< The box is followed by one score and a class number instead.
  bool normalized = false;  ///< The box is in fractions of the input.
};

/// The heads of a network, which all decode alike.
struct Decoding {
  /// In place of a coding: one tensor of boxes that are decoded already, as `rows` describes.
  static constexpr std::string_view decoded = "rows";

  std::string coding = "anchor_exp";  ///< The name of a Coding, or `decoded`.
  std::vector<Head> heads;
  int classes = 0;
  /// The graph has applied every sigmoid that the coding names, to scores too (Darknet's new_coords).
  bool activated = false;
  /// Ignored when `activated`. A [region] head has softmax or none.
  Activation class_activation = Activation::sigmoid;
  int bins = 1;       ///< For distances: above 1, each is the expectation of a softmax over this many bins (DFL).
  Floats bin_values;  ///< What each bin is worth, unless that is 0, 1, 2 and so on. Quantisation rounds them.
  RowLayout rows;
  bool needs_nms = true;     ///< False for end-to-end models, whose boxes are final.
  bool multi_label = false;  ///< The model is defined to report every passing class of a box.

  [[nodiscard]] bool is_rows() const { return coding == decoded; }
  /// Not for rows.
  [[nodiscard]] const Coding& formula() const;
  /// Whether a head's record has objectness between its box and its classes.
  [[nodiscard]] bool has_objectness() const;
  /// The channels of one box in a head.
  [[nodiscard]] int record_size() const { return 4 * bins + (has_objectness() ? 1 : 0) + classes; }
  [[nodiscard]] Strings tensors() const;
};

/// What a task beyond boxes reads from the network.
struct Carried {
  std::string role;
  /// One of each head if it is `in_heads`. Otherwise prototypes [B,M,H,W], or decoded rows [B,N,count] in float32.
  Strings tensors = {};
  Space space = Space::none;
  int count = 0;  ///< Values for each box.
  bool in_heads = false;
  int first = 0;  ///< Their first channel, within an anchor's.
  /// A keypoint is x and y, and with 3 a score. In a head, x = (cell + origin + gain * t) * stride.
  int point_size = 0;
  float gain = 1;
  float origin = 0;
  bool squashed = false;         ///< In a head, the angle is (sigmoid(t) - 1/4) * pi rather than t.
  std::array<int, 2> grid = {};  ///< The prototypes' width and height.
};

struct Network {
  Model model;  ///< One image input; the outputs are tensors().
  Decoding decoding;
  /// A reader sets family, input and preprocessing, and names if the file has them. Options are applied afterwards.
  DetectorInfo info;
  /// The power of the centre-distance penalty if DIoU is asked for: 0.6 for Darknet's greedynms, else its beta_nms.
  float diou_beta = 0.6F;
  std::vector<Carried> carried = {};

  /// Null if the network carries no such role.
  [[nodiscard]] Carried* find(std::string_view role);
  /// The heads' tensors and the carried ones.
  [[nodiscard]] Strings tensors() const;
};

/// Each row's place in the picture, as x, y pairs: centre = offset + gain * value, and sizes are multiples of `size`.
struct RowGeometry {
  Floats offset;
  Floats gain;
  Floats size;
};
/// Rows are numbered by head, anchor, grid row and grid column.
RowGeometry row_geometry(const Decoding& decoding);

/// Drops everything after the heads, which become the model's outputs.
void cut_at_heads(Network& network, const PluginPaths& plugins);

}  // namespace opgraft::conversion
