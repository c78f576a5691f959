// A norm of the last axis that TensorRT has no layer for is NormalizeRows's. Spelled out it takes five kernels, except
// around attention, where TensorRT's compiler fuses it with its neighbours.
#include "lower/driver.hpp"

namespace opgraft::lowering::fused_norm_rule {
namespace {

bool is_row(const Site& at, Value parameter) {
  return parameter.has_rank() && parameter.rank() == 1 && same_extent(parameter, 0, at[0], -1) &&
         parameter.type() == at[0].type();
}

Finding check(const Site& at) {
  const Target& target = at.driver().target();
  if ((target.has_attention && !target.own_products) || at.driver().is_in_body() || at.node().outputs.size() != 1)
    return {};
  if (at[0].type() != DataType::float32 && at[0].type() != DataType::float16) return {};
  const bool fits =
      at[0].has_rank() && at.axis(-1) == at[0].rank() - 1 && is_row(at, at[1]) && (!at[2] || is_row(at, at[2]));
  return fits ? at.unlisted() : Finding();
}

Values rewrite(const Site& at) {
  return {graft("NormalizeRows", {at[0], at[1], at[2]},
                {{"epsilon", at.real("epsilon", 1e-5F)}, {"subtract_mean", at.is("LayerNormalization")}})};
}

const Registered rule({
    .name = "fused_norm",
    .operators = "LayerNormalization RMSNormalization",
    .check = check,
    .rewrite = rewrite,
    .examples = {{17, R"((`t:float|float16`[N,3,8] x, `t:float|float16`[8] w, `t:float|float16`[8] b) => (y) {
                    y = LayerNormalization<epsilon = 0.01>(x, w`, b|`) })"},
                 {23, R"((float[N,8] x, float[8] w) => (y) { y = RMSNormalization(x, w) })"}},
});

}  // namespace
}  // namespace opgraft::lowering::fused_norm_rule
