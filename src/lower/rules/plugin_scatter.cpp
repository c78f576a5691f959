// The plugins called ScatterND and ScatterElements are ONNX's operators of those names. TensorRT's layers trust
// their indices, so real data with computed ones stays with our kernels. Integers may be a shape, which no plugin
// gives.
#include "lower/rule.hpp"

namespace opgraft::lowering::plugin_scatter_rule {
namespace {

Finding check(const Site& at) {
  return at[1].constant() != nullptr || !at[0].is_floating() ? needs_no_plugin(at) : Finding();
}

Values rewrite(const Site& at) {
  const std::string_view reduction = at.word("reduction", {"none", "add", "mul", "max", "min"});
  if (at.node().op_type.ends_with("ND")) {
    return {apply("ScatterND", {at[0], cast(at[1], DataType::int64), at[2]}, {{"reduction", reduction}})};
  }
  return {apply("ScatterElements", {at[0], at[1], at[2]}, {{"axis", at.axis(0)}, {"reduction", reduction}})};
}

const Registered rule({
    .name = "plugin_scatter",
    .operators = "TRTScatterND ScatterElements_TRT",
    .check = check,
    .rewrite = rewrite,
    .examples =
        {{11,
          R"((float[5,N] x, float[2,N] u) => (y) <`int32|int64`[2,1] i = {3, 1}> { y = mmdeploy.ScatterND(x, i, u) })"},
         {11, R"((int32[5,N] x, int64[12,4] i, int32[12,4] u) => (y) {
           y = `TRT|trt.plugins`.ScatterElements<axis = `0|-2`, reduction = "`add|max`">(x, i, u) })"}},
});

}  // namespace
}  // namespace opgraft::lowering::plugin_scatter_rule
