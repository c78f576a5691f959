// Mean is Sum over the number of inputs.
#include "lower/rule.hpp"

namespace opgraft::lowering::mean_rule {
namespace {

Finding check(const Site& at) { return at.gap("mean_half", at[0].type() != DataType::float32) | at.unlisted(); }

Values rewrite(const Site& at) {
  return {apply_all("Sum", at.inputs(), {}, 1).front() / static_cast<double>(at.inputs().size())};
}

const Registered rule({
    .name = "mean",
    .operators = "Mean",
    .check = check,
    .rewrite = rewrite,
    .examples = {{17, R"((float16[N,6] a, float16[N,6] b) => (y) { y = Mean(a, b, a) })"}},
    .in_float32 = true,
});

}  // namespace
}  // namespace opgraft::lowering::mean_rule
