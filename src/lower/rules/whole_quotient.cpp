// TensorRT's quotient may be off in its last bits, which matters only where it is then made a whole number: 49 / 49
// must not fall to 0.
#include <algorithm>
#include <cmath>

#include "lower/driver.hpp"

namespace opgraft::lowering::whole_quotient_rule {
namespace {

bool is_power_of_two(float number) {
  int exponent = 0;
  return std::abs(std::frexp(number, &exponent)) == 0.5F;
}

Finding check(const Site& at) {
  Driver& driver = at.driver();
  const Node* division = driver.producer(at[0], "Div");
  // Shapes are computed on the host, and a subgraph can hold no plugin.
  if (division == nullptr || at[0].type() != DataType::float32 || !driver.is_data(at[0]) || driver.is_in_body())
    return {};
  if (at.is("Cast") && (at.output().is_floating() || at.output().type() == DataType::boolean)) return {};
  const Value divisor = driver.value(division->input(1));
  return at.gap("whole_quotient",
                divisor.constant() == nullptr || !std::ranges::all_of(divisor.floats(), is_power_of_two));
}

Values rewrite(const Site& at) {
  const Site division(at.driver(), *at.driver().producer(at[0], "Div"), at.opset());
  return at.again({exact_quotient(division[0], division[1])});
}

const Registered rule({
    .name = "whole_quotient",
    .operators = "Cast Ceil Floor Round",
    .check = check,
    .rewrite = rewrite,
    .examples = {{17, R"((int32[N,6] k) => (y) <float`s:|[6]` step = {`s:41|41,47,49,55,61,0.3`}> {
                    f = Cast<to = 1>(k)  x = Mul(f, step)  q = Div(x, step)  y = `Floor|Ceil|Round|Cast<to = 6>`(q) })"},
                 {17, R"((float a, float b) => (y) { q = Div(a, b)  y = Floor(q) })"}},
    .stage = Stage::own_types,
});

}  // namespace
}  // namespace opgraft::lowering::whole_quotient_rule
