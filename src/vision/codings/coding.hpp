// A coding says how a head's values become a box. Each is one file here, and a formula of Detect's in
// ops/detection/nms/head.hpp. In their comments t is a value of the head, and s its `scale_xy`.
#pragma once

#include <array>
#include <cmath>
#include <span>
#include <string>
#include <string_view>

#include "vision/convert/network.hpp"
#include "vision/convert/tail_builder.hpp"
#include "vision/enrolled.hpp"

namespace opgraft::conversion {

/// What a coding writes its standard ONNX with. A record is a box, objectness if there is any, and the classes.
struct BoxWriter {
  TailBuilder& graph;
  const Decoding& decoding;
  std::string records;  ///< [B,count,record]
  std::int64_t count = 0;
  /// RowGeometry, as constants [count,2].
  std::string offset = {};
  std::string gain = {};

  std::string columns(std::int64_t first, std::int64_t width) const;
  std::string times(const std::string& a, const std::string& b) const;
  /// Unless the graph has applied it.
  std::string sigmoid(const std::string& value) const;
  std::string corners(const std::string& centre, const std::string& before, const std::string& after) const;
  std::string corners(const std::string& centre, const std::string& size) const;
  /// The corners in pixels of boxes that are given as a CellBox is.
  std::string place(const std::string& position, const std::string& multiple) const;
};

/// x and y from the cell's origin in units of RowGeometry::gain, then width and height in those of RowGeometry::size.
using CellBox = std::array<float, 4>;

struct Coding {
  std::string_view name;       ///< In layouts and stored recipes.
  std::string_view on_device;  ///< Detect's `box_coding`.
  int since = 1;               ///< The first version of the recipe that has it.

  /// With anchors, a head is one tensor [B, A*record, H, W], grouped by anchor. Without, it has one box for each cell,
  /// and a tensor for each part of the record.
  bool has_anchors = false;
  bool has_objectness = true;
  /// Each of a box's four values may be the expectation of a softmax over `Decoding::bins` values.
  bool has_bins = false;
  /// An export that leaves the decoding out has applied the sigmoid to its boxes even so.
  bool squashes = false;
  float scale_xy = 1;  ///< That of its exports.
  float origin = 0;    ///< Where in its cell a box is measured from.

  /// In plain C++, for the proof.
  CellBox (*reference)(std::span<const float> record, const Decoding& decoding);
  /// In standard ONNX: [B,count,4], corners in pixels.
  std::string (*write)(const BoxWriter& with);
};

/// Refuses an unknown name.
const Coding& coding_named(std::string_view name);

inline float sigmoid_of(float logit) { return 1 / (1 + std::exp(-logit)); }

}  // namespace opgraft::conversion
