#pragma once

#include <opgraft/op.hpp>

#include <string_view>
#include <vector>

#include "../nms/nms.hpp"

namespace opgraft::ops {

using namespace kit;

enum class DetectLayout : std::uint8_t { heads, split_heads, rows, columns, labelled_rows };

/// Detect's attributes, and what follows from them alone. docs/operators.md says what each means.
struct DetectAttributes {
  Attr<"layout", std::string_view> layout_name;
  Attr<"num_classes", int, Positive, AtMost<1 << 20>> num_classes;
  Attr<"box_coding", std::string_view> box_coding = "center";
  Attr<"objectness", bool> objectness = false;
  Attr<"activation", std::string_view> activation = "none";
  Attr<"strides", List<float>, Positive> strides;
  Attr<"anchors", List<float>> anchors;
  Attr<"anchor_counts", List<int>, Positive, AtMost<nms::HeadSource::max_anchors>> anchor_counts;
  Attr<"scale_xy", List<float>> scale_xy;
  Attr<"distance_bins", int, Positive, AtMost<nms::BoxDecoder::max_bins>> distance_bins = 1;
  Attr<"bin_values", List<float>> bin_values;
  Attr<"box_scale", std::array<float, 2>, Positive> box_scale{1.F, 1.F};

  Attr<"score_threshold", float, AtLeast<0>> score_threshold = 0.25F;
  Attr<"iou_threshold", float, AtLeast<0>, AtMost<1>> iou_threshold = 0.45F;
  Attr<"max_detections", int, Positive> max_detections = 300;
  Attr<"multi_label", bool> multi_label = false;
  Attr<"agnostic", bool> agnostic = false;
  Attr<"suppress", bool> suppress = true;
  Attr<"class_thresholds", List<float>, AtLeast<0>> class_thresholds;
  Attr<"class_filter", List<int>, AtLeast<0>> class_filter;
  Attr<"diou_exponent", float, AtLeast<0>> diou_exponent = 0.F;
  Attr<"note", std::string_view> note = "";

  /// Checks the attributes against each other and sets the members below.
  void validate();

  bool has_grids() const { return layout == DetectLayout::heads || layout == DetectLayout::split_heads; }
  int inputs_per_head() const { return layout != DetectLayout::split_heads ? 1 : objectness ? 3 : 2; }
  int box_channels() const { return 4 * distance_bins; }
  /// The channels of a record that are read.
  int record_channels() const {
    return box_channels() + (layout == DetectLayout::labelled_rows ? 2 : (objectness ? 1 : 0) + num_classes);
  }

  DetectLayout layout = DetectLayout::rows;
  nms::HeadSource source;  ///< Lacks the tensors and their extents.
  nms::Rules rules;
  /// One for each class, or none if they are all the same. A negative one stands for the usual threshold.
  std::vector<float> thresholds;

 protected:
  void set_score(nms::HeadSource& of, float score) const;
  void set_iou(nms::Rules& of, float iou) const;

 private:
  void read_scoring();
  void read_thresholds();
  void read_heads();
};

}  // namespace opgraft::ops
