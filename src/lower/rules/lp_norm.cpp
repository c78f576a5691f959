// The p-norm is sum(|x|^p)^(1/p). GlobalLpPool is that of each channel, and LpNormalization divides by it unless it is
// 0.
#include "lower/rule.hpp"

namespace opgraft::lowering::lp_norm_rule {
namespace {

Finding check(const Site& at) { return at.gap("global_lp_pool", at.is("GlobalLpPool")) | at.unlisted(); }

Values rewrite(const Site& at) {
  const Value x = at[0];
  const auto p = static_cast<double>(at.integer("p", 2));
  const Ints axes = at.is("GlobalLpPool") ? axes_between(2, x.rank()) : Ints{at.axis(-1)};
  const Value norm = apply("Pow", {reduce("ReduceSum", apply("Pow", {apply("Abs", {x}), p}), axes), 1 / p});
  return {at.is("GlobalLpPool") ? norm : x / where(equal(norm, 0.), 1., norm)};
}

const Registered rule({
    .name = "lp_norm",
    .operators = "GlobalLpPool LpNormalization",
    .check = check,
    .rewrite = rewrite,
    .examples = {{17, R"((float[2,3,N,4] x) => (y) { y = GlobalLpPool<p = `1|2|3`>(x) })"},
                 {17, R"((float16[N,4] x) => (y) { y = LpNormalization<p = `1|2`, axis = `0|1`>(x) })"}},
    .in_float32 = true,
});

}  // namespace
}  // namespace opgraft::lowering::lp_norm_rule
