// LayerNormalization is standardisation over the last axes, then a scale and a bias.
#include "lower/rule.hpp"
#include "lower/statistics.hpp"

namespace opgraft::lowering::layer_norm_rule {
namespace {

Finding check(const Site& at) {
  return at.unlisted() | at.gap("layer_norm_outputs", at.node().outputs.size() > 1) |
         at.gap("layer_norm_stash", at[0].type() == DataType::float16);
}

Values rewrite(const Site& at) {
  if (!at.unlisted() && at.node().outputs.size() == 1) return at.again(at.inputs());
  const auto [values, mean, inverse_deviation] =
      standardize(at[0], axes_between(at.axis(-1), at[0].rank()), at.real("epsilon", 1e-5F));
  const Value scaled = values * at[1];
  return {at[2] ? scaled + at[2] : scaled, mean, inverse_deviation};
}

const Registered rule({
    .name = "layer_norm",
    .operators = "LayerNormalization",
    .check = check,
    .rewrite = rewrite,
    .examples =
        {{17,
          R"((`t:float|float16`[N,3,8] x, `t:float|float16`[8] w, `t:float|float16`[8] b) => (y) { n = LayerNormalization<epsilon = 0.01>(x, w`, b|`)  y = Softmax(n) })"},
         {17, R"((float[N,3,8] x, float[3,8] w) => (y, m, d) { y, m, d = LayerNormalization<axis = `1|-2`>(x, w) })"}},
    .in_float32 = true,
});

}  // namespace
}  // namespace opgraft::lowering::layer_norm_rule
