// LRN divides by a power of the mean square of the neighbouring channels.
#include "lower/rule.hpp"

namespace opgraft::lowering::lrn_rule {
namespace {

Finding check(const Site& at) { return at.unlisted() | at.gap("lrn_rank", at[0].has_rank() && at[0].rank() != 4); }

Values rewrite(const Site& at) {
  const Value x = at[0];
  const std::int64_t size = at.integer("size");
  const Value squares = apply("Reshape", {x * x, Ints{0, 1, x.extent(1), -1}});
  if (x.extent(1) < 0) refuse("its number of channels is not fixed", "export the model with fixed channels");
  const Value mean = apply(
      "AveragePool", {squares},
      {{"kernel_shape", Ints{size, 1}}, {"pads", Ints{(size - 1) / 2, 0, size / 2, 0}}, {"count_include_pad", 1}});
  const Value base = reshape(mean, shape_of(x)) * at.real("alpha", 1e-4F) + at.real("bias", 1);
  return {x / apply("Pow", {base, at.real("beta", 0.75F)})};
}

const Registered rule({
    .name = "lrn",
    .operators = "LRN",
    .check = check,
    .rewrite = rewrite,
    .examples = {{17, R"((float[2,20,N,3] x) => (y) { y = LRN<size = 17, alpha = 0.5>(x) })"}},
    .in_float32 = true,
});

}  // namespace
}  // namespace opgraft::lowering::lrn_rule
