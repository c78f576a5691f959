// YOLOv5, YOLOv7 and Darknet's new_coords.
// centre = (cell + s*sigmoid(t) - (s-1)/2) * stride, size = (2*sigmoid(t))^2 * anchor.
#include "vision/codings/coding.hpp"

namespace opgraft::conversion {
namespace {

CellBox anchor_square_box(std::span<const float> t, const Decoding& /*decoding*/) {
  const auto size = [](float logit) { return 4 * sigmoid_of(logit) * sigmoid_of(logit); };
  return {sigmoid_of(t[0]), sigmoid_of(t[1]), size(t[2]), size(t[3])};
}

std::string write_anchor_square(const BoxWriter& with) {
  const std::string position = with.sigmoid(with.columns(0, 2));
  const std::string root = with.times(with.sigmoid(with.columns(2, 2)), with.graph.scalar(2));
  return with.place(position, with.times(root, root));
}

const Enrolled<Coding> anchor_square({
    .name = "anchor_square",
    .on_device = "yolov5",
    .has_anchors = true,
    .squashes = true,
    .scale_xy = 2,
    .reference = anchor_square_box,
    .write = write_anchor_square,
});

}  // namespace
}  // namespace opgraft::conversion
