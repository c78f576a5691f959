// MMDeploy's ScaledDotProductAttentionTRT, in the nodes that TensorRT fuses.
#include "lower/rule.hpp"

namespace opgraft::lowering::plugin_attention_rule {
namespace {

Values rewrite(const Site& at) {
  const Value scale = 1. / apply("Sqrt", {cast(extent_of(at[0], 2), DataType::float32)});
  const Value products = apply("MatMul", {at[0] * cast(scale, at[0].known_type()), transpose(at[1], {0, 2, 1})});
  const Value weights = apply("Softmax", {at[3] ? products + at[3] : products}, {{"axis", 2}});
  return {apply("MatMul", {weights, at[2]}), weights};
}

const Registered rule({
    .name = "plugin_attention",
    .operators = "ScaledDotProductAttentionTRT",
    .check = needs_no_plugin,
    .rewrite = rewrite,
    .examples =
        {{11,
          R"((float[B,T,`e:8|E`] q, float[B,S,`e:8|E`] k, float[B,S,`e:8|E`] v`m:|, float[T,S] m|, float[B,T,S] m`) => (y, a) {
           y, a = mmdeploy.ScaledDotProductAttentionTRT(q, k, v`m:|, m|, m`) })"}},
});

}  // namespace
}  // namespace opgraft::lowering::plugin_attention_rule
