// A bias that is computed can be added afterwards, and the kernel's shape is that of the weights. A 1x1 kernel is a
// matrix product, which takes any number of filters.
#include <algorithm>

#include "lower/rule.hpp"

namespace opgraft::lowering::conv_rule {
namespace {

Finding check(const Site& at) {
  return at.gap("conv_weights", at[1].has_rank() && !at[1].is_static()) |
         at.gap("conv_bias", at[2] && at[2].constant() == nullptr) |
         at.gap("conv_kernel_shape", at.is("Conv") && at[1].constant() == nullptr && !at.has("kernel_shape"));
}

Value convolved(const Site& at) {
  const Dims weights = at[1].dims();
  const Ints kernel(weights.begin() + std::min<std::ptrdiff_t>(2, std::ssize(weights)), weights.end());
  if (at[1].is_static()) return at.again({at[0], at[1]}, {{"kernel_shape", kernel}}).front();

  const std::int64_t axes = at[1].rank() - 2;
  const Ints ones(kernel.size(), 1);
  if (!at.is("Conv") || kernel != ones || at.integer("group", 1) != 1 || at.list("strides", axes, 1) != ones ||
      at.list("pads", 2 * axes, 0) != Ints(2 * kernel.size(), 0)) {
    refuse("the shape of its weights is not fixed", "export the model with that shape fixed");
  }
  const Value pixels = apply("Reshape", {at[0], Ints{0, 0, -1}});
  const Value product = apply("MatMul", {squeeze(at[1], axes_between(2, at[1].rank())), pixels});
  return reshape(product, concat({shape_of(product, 0, 2), shape_of(at[0], 2)}));
}

Values rewrite(const Site& at) {
  const Value y = convolved(at);
  return {at[2] ? y + along(at[2], 1, at[1].rank()) : y};
}

const Registered rule({
    .name = "conv",
    .operators = "Conv ConvTranspose",
    .check = check,
    .rewrite = rewrite,
    .examples =
        {{17,
          R"((float[N,4,6,7] x, float[4,`g:4|2|1`,3,2] w, float[4] b) => (y) { y = Conv<group = `g:1|2|4`, pads = [1,0,1,1], strides = [`1|2`,1]>(x, w`, b|`) })"},
         {17, R"((float[N,4,H,7] x, float[M,4,1,1] w, float[M] b) => (y) { y = Conv(x, w`, b|`) })"},
         {17, R"((float[N,4,9] x, float[4,4,3] w, float[4] b) => (y) { y = `Conv|ConvTranspose`(x, w, b) })"}},
});

}  // namespace
}  // namespace opgraft::lowering::conv_rule
