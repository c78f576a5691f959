// MMDeploy's TRTInstanceNormalization is InstanceNormalization, whose weights have the type of its data.
#include "lower/rule.hpp"

namespace opgraft::lowering::plugin_instance_norm_rule {
namespace {

Values rewrite(const Site& at) {
  const DataType type = at[0].known_type();
  return {apply("InstanceNormalization", {at[0], cast(at[1], type), cast(at[2], type)},
                {{"epsilon", at.real("epsilon", 1e-5F)}})};
}

const Registered rule({
    .name = "plugin_instance_norm",
    .operators = "TRTInstanceNormalization",
    .check = needs_no_plugin,
    .rewrite = rewrite,
    .examples = {{11, R"((`float|float16`[N,3,`8|4,M|2,3,4`] x, float[3] w, float[3] b) => (y) {
           y = mmdeploy.TRTInstanceNormalization<epsilon = 0.01>(x, w, b) })"}},
});

}  // namespace
}  // namespace opgraft::lowering::plugin_instance_norm_rule
