// DynamicQuantizeLinear spreads the range of its input, with 0 in it, over uint8. This rule sees only those whose
// integers are used as such: one that feeds a product has been undone already.
#include "lower/rule.hpp"
#include "lower/storage.hpp"

namespace opgraft::lowering::dynamic_quantize_rule {
namespace {

Values rewrite(const Site& at) {
  const Value x = at[0];
  const Ints axes = axes_between(0, x.rank());
  const Value least = apply("Min", {reduce("ReduceMin", x, axes, false), 0.});
  const Value span = apply("Max", {reduce("ReduceMax", x, axes, false), 0.}) - least;
  const Value scale = where(equal(span, 0.), 1., exact_quotient(span, 255.));
  const Value zero = round_within(apply("Neg", {least}) / scale, 0, 255);
  const Value steps = apply("Clip", {apply("Round", {x / scale}) + zero, 0., 255.});
  return {narrow(steps, DataType::uint8), scale, narrow(zero, DataType::uint8)};
}

const Registered rule({
    .name = "dynamic_quantize",
    .operators = "DynamicQuantizeLinear",
    .check = if_unlisted,
    .rewrite = rewrite,
    .examples = {{17, R"((float[N,6] x) => (q, scale, zero) { q, scale, zero = DynamicQuantizeLinear(x) })"}},
    .stage = Stage::own_types,
    .in_float32 = true,
});

}  // namespace
}  // namespace opgraft::lowering::dynamic_quantize_rule
