// Darknet's [yolo] and [region].
// centre = (cell + s*sigmoid(t) - (s-1)/2) * stride, size = exp(t) * anchor.
#include "vision/codings/coding.hpp"

namespace opgraft::conversion {
namespace {

CellBox anchor_exp_box(std::span<const float> t, const Decoding& /*decoding*/) {
  return {sigmoid_of(t[0]), sigmoid_of(t[1]), std::exp(t[2]), std::exp(t[3])};
}

std::string write_anchor_exp(const BoxWriter& with) {
  const std::string position = with.sigmoid(with.columns(0, 2));
  return with.place(position, with.graph.add("Exp", {with.columns(2, 2)}));
}

const Enrolled<Coding> anchor_exp({
    .name = "anchor_exp",
    .on_device = "darknet",
    .has_anchors = true,
    .reference = anchor_exp_box,
    .write = write_anchor_exp,
});

}  // namespace
}  // namespace opgraft::conversion
