// Each point of the grid is theta times (x, y, [z,] 1). It is summed by elements, since TensorRT's matrix products
// round their operands to 10 bits.
#include "lower/rule.hpp"

namespace opgraft::lowering::affine_grid_rule {
namespace {

Values rewrite(const Site& at) {
  const Value theta = at[0];
  const std::int64_t axes = at[1].extent(0) - 2;
  if (axes != 2 && axes != 3) refuse("its size must have 4 or 5 elements", "export the model again");
  const auto column = [&](std::int64_t i) {
    return unsqueeze(gather(theta, Constant::scalar(i), 2), axes_between(1, axes + 1));
  };
  Value grid = column(axes);
  for (std::int64_t i = 0; i < axes; ++i) {
    const Value extent = gather(at[1], Ints{axes + 1 - i});
    const Value count = cast(extent, DataType::float32);
    const Value from_centre = cast(iota(extent), DataType::float32) * 2. + 1. - count;
    const Value span = at.integer("align_corners") != 0 ? apply("Max", {count - 1., 1.}) : count;
    grid = grid + along(from_centre / span, axes - i, axes + 2) * column(i);
  }
  return {grid};
}

const Registered rule({
    .name = "affine_grid",
    .operators = "AffineGrid",
    .check = if_unlisted,
    .rewrite = rewrite,
    .examples =
        {{20,
          R"((float[2,2,3] t, float[2,3,N,M] x) => (y) { s = Shape(x)  y = AffineGrid<align_corners = `0|1`>(t, s) })"},
         {20, R"((float[2,3,4] t) => (y) <int64[5] s = {2,1,3,4,5}> { y = AffineGrid<align_corners = `0|1`>(t, s) })"}},
    .in_float32 = true,
});

}  // namespace
}  // namespace opgraft::lowering::affine_grid_rule
