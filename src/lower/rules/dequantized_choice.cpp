// A quantised pair that is chosen or compared gains nothing from int8. As uint8 it is the same pair, which the
// quantize rule computes in float.
#include <algorithm>

#include "lower/driver.hpp"
#include "lower/rule.hpp"

namespace opgraft::lowering::dequantized_choice_rule {
namespace {

/// The first of the two nodes that write `value`, or null.
const Node* quantizer_of(Value value) {
  Driver& driver = value.driver();
  const Node* last = driver.producer(value, "DequantizeLinear");
  return last != nullptr ? driver.producer(driver.value(last->input(0)), "QuantizeLinear") : nullptr;
}

Value as_unsigned(const Site& at, const Node& node, Value data) {
  constexpr float middle = 128;
  const Dims dims = at.driver().value(node.input(1)).dims();
  const Value zero = at.constant(Tensor(dims, Floats(element_count(dims), middle)).cast(DataType::uint8));
  return at.driver().add(Node(node.op_type, {data.name(), node.input(1), zero.name()}, {}, node.attributes), 1).front();
}

Finding check(const Site& at) { return at.gap("dequantized_choice", std::ranges::any_of(at.inputs(), quantizer_of)); }

Values rewrite(const Site& at) {
  Values inputs = at.inputs();
  for (Value& input : inputs) {
    const Node* first = quantizer_of(input);
    if (first == nullptr) continue;
    const Node last = *at.driver().producer(input, "DequantizeLinear");
    input = as_unsigned(at, last, as_unsigned(at, *first, at.driver().value(first->input(0))));
  }
  return at.again(inputs);
}

const Registered rule({
    .name = "dequantized_choice",
    .operators = "Equal Greater GreaterOrEqual Less LessOrEqual Where",
    .check = check,
    .rewrite = rewrite,
    .examples = {{17, R"((float[N,2] x, bool[N,2] c) => (y) <float`k:|[2]` s = {`k:0.0078125|0.5,0.0078125`},
                    int8`k:|[2]` z = {`k:0|0,0`}> {
                    q = QuantizeLinear(x, s, z)  d = DequantizeLinear(q, s, z)  y = `Where(c, d, x)|Less(x, d)` })"},
                 {17, R"((float[N,4] x, bool given) => (y) <float s = {0.5}, int8 z = {0}> { y = If<
                    then_branch = yes () => (float[N,4] a) { q = QuantizeLinear(x, s, z)  a = DequantizeLinear(q, s, z) },
                    else_branch = no () => (float[N,4] b) { b = Neg(x) }>(given) })"}},
});

}  // namespace
}  // namespace opgraft::lowering::dequantized_choice_rule
