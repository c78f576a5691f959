// RMSNormalization(x) = x / sqrt(mean(x^2) + epsilon) * scale.
#include "lower/rule.hpp"

namespace opgraft::lowering::rms_norm_rule {
namespace {

Finding check(const Site& at) { return at.unlisted() | at.gap("layer_norm_stash", at[0].type() == DataType::float16); }

Values rewrite(const Site& at) {
  const Value x = at[0];
  const Value power = reduce("ReduceMean", x * x, axes_between(at.axis(-1), x.rank()));
  return {x / apply("Sqrt", {power + at.real("epsilon", 1e-5F)}) * at[1]};
}

const Registered rule({
    .name = "rms_norm",
    .operators = "RMSNormalization",
    .check = check,
    .rewrite = rewrite,
    .examples =
        {{23,
          R"((`t:float|float16`[N,3,8] x, `t:float|float16`[8] w) => (y) { y = RMSNormalization<axis = `-1|1`>(x, w) })"}},
    .in_float32 = true,
});

}  // namespace
}  // namespace opgraft::lowering::rms_norm_rule
