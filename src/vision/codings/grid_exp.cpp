// YOLOX.
// centre = (cell + t) * stride, size = exp(t) * stride.
#include "vision/codings/coding.hpp"

namespace opgraft::conversion {
namespace {

CellBox grid_exp_box(std::span<const float> t, const Decoding& /*decoding*/) {
  return {t[0], t[1], std::exp(t[2]), std::exp(t[3])};
}

std::string write_grid_exp(const BoxWriter& with) {
  const std::string position = with.columns(0, 2);
  return with.place(position, with.graph.add("Exp", {with.columns(2, 2)}));
}

const Enrolled<Coding> grid_exp({
    .name = "grid_exp",
    .on_device = "yolox",
    .reference = grid_exp_box,
    .write = write_grid_exp,
});

}  // namespace
}  // namespace opgraft::conversion
