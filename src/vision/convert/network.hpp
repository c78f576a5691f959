#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "opgraft/detector_info.hpp"
#include "opgraft/graph.hpp"

// What every reader of a detector produces and every NMS form consumes.
namespace opgraft::conversion {

/// How a head's values become boxes. Below, t is a value in the tensor and s is `Head::scale_xy`.
enum class Coding {
  // [B, A*(5+C), H, W], grouped by anchor: x, y, w, h, objectness, classes.
  // centre = (cell + s*sigmoid(t) - (s-1)/2) * stride.
  anchor_exp,     ///< size = exp(t) * anchor: Darknet's [yolo] and [region].
  anchor_square,  ///< size = (2*sigmoid(t))^2 * anchor: YOLOv5, YOLOv7 and Darknet's new_coords.
  // One prediction per cell, with a tensor for each part.
  grid_exp,   ///< Boxes, objectness, classes. centre = (cell + t) * stride, size = exp(t) * stride: YOLOX.
  distances,  ///< Boxes, classes. The distance from the cell's centre to each side, in strides: YOLOv6, v8 and later.
  // One tensor of boxes that are decoded already: see RowLayout.
  rows,
};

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
  Coding coding = Coding::anchor_exp;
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

  /// Whether a head's record has objectness between its box and its classes.
  [[nodiscard]] bool has_objectness() const {
    return coding == Coding::rows ? rows.objectness : coding != Coding::distances;
  }
  /// The channels of one box in a head.
  [[nodiscard]] int record_size() const { return 4 * bins + (has_objectness() ? 1 : 0) + classes; }
  [[nodiscard]] Strings tensors() const;
};

struct Network {
  Model model;  ///< One image input; the outputs are the heads' tensors.
  Decoding decoding;
  /// A reader sets family, input and preprocessing, and names if the file has them. Options are applied afterwards.
  DetectorInfo info;
  /// The power of the centre-distance penalty if DIoU is asked for: 0.6 for Darknet's greedynms, else its beta_nms.
  float diou_beta = 0.6F;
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
