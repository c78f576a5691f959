// A constant infinity, or a constant zero that divides, is made at run time from a comparison that is never true.
#include <algorithm>
#include <cmath>

#include "lower/rule.hpp"

namespace opgraft::lowering::infinite_operand_rule {
namespace {

bool is_misread(const Site& at, std::size_t input) {
  const std::optional<float> number = at[input].single_real();
  return number && (std::isinf(*number) || (*number == 0 && input == 1 && at.is("Div")));
}

Value first_computed(const Site& at) {
  const Values inputs = at.inputs();
  const auto found = std::ranges::find(inputs, nullptr, &Value::constant);
  return found != inputs.end() ? *found : Value();
}

Finding check(const Site& at) {
  bool has_misread = false;
  for (std::size_t i = 0; i < at.node().inputs.size(); ++i) has_misread |= is_misread(at, i);
  return at.gap("infinite_operand", has_misread && first_computed(at));
}

Values rewrite(const Site& at) {
  const Value x = first_computed(at);
  const Value zeros = cast(less(x, x), x.type());
  Values inputs = at.inputs();
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (!is_misread(at, i)) continue;
    const double number = inputs[i].floats().front();
    const Value signed_zeros = std::signbit(number) ? apply("Neg", {zeros}) : zeros;
    const Value made = number == 0 ? signed_zeros : 1. / signed_zeros;
    inputs[i] = x.has_rank() ? with_rank(made, std::max(x.rank(), inputs[i].rank())) : made;
  }
  return at.again(inputs);
}

const Registered rule({
    .name = "infinite_operand",
    .operators = "Add Div Greater GreaterOrEqual Less LessOrEqual Max Min Mul Sub",
    .check = check,
    .rewrite = rewrite,
    .examples =
        {{17,
          R"((float[N,4] x) => (y) <float`|[1,1,1]` c = {`inf|-inf`}> { y = `Add|Div|Max|Min|Mul|Sub`(`x, c|c, x`) })"},
         {17, R"((float[N,4] x) => (y) <float zero = {`0.0|-0.0`}> { y = Div(x, zero) })"},
         {17, R"((float[N,4] x) => (y) <float huge = {1.5e38}, float c = {`inf|-inf`}> {
                large = Mul(x, huge)  y = `Greater|Less``|OrEqual`(large, c) })"}},
});

}  // namespace
}  // namespace opgraft::lowering::infinite_operand_rule
