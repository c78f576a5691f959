// A bias that is computed can be added afterwards, and the kernel's shape is that of the weights.
#include "lower/rule.hpp"

namespace opgraft::lowering::conv_rule {
namespace {

Finding check(const Site& at) {
  return at.gap("conv_bias", at[2] && at[2].constant() == nullptr) |
         at.gap("conv_kernel_shape", at.is("Conv") && at[1].constant() == nullptr && !at.has("kernel_shape"));
}

Values rewrite(const Site& at) {
  if (!at[1].is_static()) refuse("the shape of its weights is not fixed", "export the model with that shape fixed");
  const Dims weights = at[1].dims();
  const Value y = at.again({at[0], at[1]}, {{"kernel_shape", Ints(weights.begin() + 2, weights.end())}}).front();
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
         {17, R"((float[N,4,9] x, float[4,4,3] w, float[4] b) => (y) { y = `Conv|ConvTranspose`(x, w, b) })"}},
});

}  // namespace
}  // namespace opgraft::lowering::conv_rule
