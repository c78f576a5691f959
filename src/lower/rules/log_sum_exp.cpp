// log(sum(exp(x))) = m + log(sum(exp(x - m))), where m is the greatest x that is finite.
#include "lower/rule.hpp"

namespace opgraft::lowering::log_sum_exp_rule {
namespace {

Finding check(const Site& at) { return at.gap("log_sum_exp"); }

Values rewrite(const Site& at) {
  const Value x = cast(at[0], DataType::float32);
  Ints axes = at[1] ? at[1].ints() : Ints();
  if (axes.empty() && at.integer("noop_with_empty_axes") == 0) axes = axes_between(0, x.rank());
  if (axes.empty()) return {x};
  const Value greatest = apply("Clip", {reduce("ReduceMax", x, axes), -3e38, 3e38});
  const Value result = apply("Log", {reduce("ReduceSum", apply("Exp", {x - greatest}), axes)}) + greatest;
  return {at.integer("keepdims", 1) != 0 ? result : squeeze(result, axes)};
}

const Registered rule({
    .name = "log_sum_exp",
    .operators = "ReduceLogSumExp",
    .check = check,
    .rewrite = rewrite,
    .examples =
        {{18,
          R"((float[N,3,4] x) => (y) <int64[1] axes = {`0|-1`}, float k = {`1|100`}> { s = Mul(x, k)  y = ReduceLogSumExp<keepdims = `0|1`>(s`, axes|`) })"}},
    .in_float32 = true,
});

}  // namespace
}  // namespace opgraft::lowering::log_sum_exp_rule
