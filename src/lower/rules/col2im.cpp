// Col2Im adds each element of each block into a padded image, at the block's place plus the tap's.
#include "lower/rule.hpp"

namespace opgraft::lowering::col2im_rule {
namespace {

Values rewrite(const Site& at) {
  const Value x = at[0];
  const Ints block = at[2].ints();
  const auto axes = std::ssize(block);
  const Ints strides = at.list("strides", axes, 1);
  const Ints dilations = at.list("dilations", axes, 1);
  const Ints pads = at.list("pads", 2 * axes, 0);
  const Ints begins(pads.begin(), pads.begin() + axes);
  const Value padded = at[1] + begins + Ints(pads.begin() + axes, pads.end());

  // Flat positions in the padded image, for the taps and for the blocks.
  Value taps = at.constant(Constant::list(Ints{0}));
  Value blocks = taps;
  for (std::int64_t i = 0; i < axes; ++i) {
    const Value extent = gather(padded, Ints{i});
    const auto extend = [&](Value outer, Value inner) {
      return reshape(unsqueeze(outer * extent, {1}) + inner, Ints{-1});
    };
    const auto stride = static_cast<double>(strides[i]);
    taps = extend(taps, iota(at.constant(Constant::scalar(block[i]))) * static_cast<double>(dilations[i]));
    blocks =
        extend(blocks, iota((extent - static_cast<double>(dilations[i] * (block[i] - 1) + 1)) / stride + 1.) * stride);
  }
  const Value targets = reshape(unsqueeze(taps, {1}) + blocks, Ints{1, -1});
  const Value updates = reshape(x, concat({Ints{-1}, extent_of(targets, 1)}));
  const Value empty = zeros(concat({extent_of(updates, 0), reduce("ReduceProd", padded, {0})}), x.known_type());
  const Value sums = apply("ScatterElements", {empty, expand(targets, shape_of(updates)), updates},
                           {{"axis", 1}, {"reduction", "add"}});
  const Value image =
      reshape(sums, concat({extent_of(x, 0), extent_of(x, 1) / static_cast<double>(element_count(block)), padded}));
  return {apply("Slice", {image, begins, at[1] + begins, axes_between(2, axes + 2)})};
}

const Registered rule({
    .name = "col2im",
    .operators = "Col2Im",
    .check = if_unlisted,
    .rewrite = rewrite,
    .examples =
        {{18, R"((float[N,12,`k:20|15|10`] x) => (y) <int64[2] image = {5,7}, int64[2] block = {2,3}> {
                    y = Col2Im<`k:strides = [1,1]|strides = [2,1], pads = [1,0,1,0]|dilations = [3,1]`>(x, image, block) })"},
         {18,
          R"((float[2,3,N] x) => (y) <int64[1] two = {2}, int64[1] block = {3}> { s = Shape(x)  n = Gather(s, two)  image = Add(n, two)  y = Col2Im(x, image, block) })"}},
});

}  // namespace
}  // namespace opgraft::lowering::col2im_rule
