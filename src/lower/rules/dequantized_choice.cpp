// A quantised pair that is chosen, compared or made whole gains nothing from int8. As uint8 it is the same pair,
// which the quantize rule computes in float.
#include <algorithm>
#include <array>
#include <ranges>

#include "lower/driver.hpp"
#include "lower/rule.hpp"

namespace opgraft::lowering::dequantized_choice_rule {
namespace {

constexpr std::size_t most_movers = 16;

/// The nodes from a QuantizeLinear to `value`: the pair, and any that only move its result. Empty if there is no pair.
std::vector<Node> pair_behind(Value value) {
  Driver& driver = value.driver();
  std::vector<const Node*> chain;
  const auto step_back = [&](std::string_view op_type) {
    const Node* node = driver.producer(value, op_type);
    if (node == nullptr) return false;
    chain.push_back(node);
    value = driver.value(node->input(0));
    return true;
  };
  constexpr std::array movers{"Cast", "Flatten", "Identity", "Reshape", "Squeeze", "Transpose", "Unsqueeze"};
  while (chain.size() < most_movers && std::ranges::any_of(movers, step_back)) continue;
  if (!step_back("DequantizeLinear") || !step_back("QuantizeLinear")) return {};
  std::vector<Node> nodes;
  for (const Node* node : std::views::reverse(chain))
    nodes.emplace_back(node->op_type, node->inputs, Strings(), node->attributes);
  return nodes;
}

void make_unsigned(const Site& at, Node& node) {
  constexpr float middle = 128;
  const Dims dims = at.driver().value(node.input(1)).dims();
  node.inputs.resize(3);
  node.inputs[2] = at.constant(Tensor(dims, Floats(element_count(dims), middle)).cast(DataType::uint8)).name();
}

Finding check(const Site& at) {
  const bool reads_pair = std::ranges::any_of(at.inputs(), [](Value input) { return !pair_behind(input).empty(); });
  if (at.is("Cast")) return at.gap("dequantized_cast", reads_pair && !at.output().is_floating());
  return at.gap("dequantized_choice", reads_pair);
}

Values rewrite(const Site& at) {
  Values inputs = at.inputs();
  for (Value& input : inputs) {
    std::vector<Node> nodes = pair_behind(input);
    for (std::size_t i = 0; i < nodes.size(); ++i) {
      if (i < 2) make_unsigned(at, nodes[i]);
      if (i > 0) nodes[i].inputs[0] = input.name();
      input = at.driver().add(nodes[i], 1).front();
    }
  }
  return at.again(inputs);
}

const Registered rule({
    .name = "dequantized_choice",
    .operators = "Cast Equal Greater GreaterOrEqual Less LessOrEqual Where",
    .check = check,
    .rewrite = rewrite,
    .examples = {{17, R"((float[N,2] x, bool[N,2] c) => (y) <float`k:|[2]` s = {`k:0.0078125|0.5,0.0078125`},
                    int8`k:|[2]` z = {`k:0|0,0`}> {
                    q = QuantizeLinear(x, s, z)  d = DequantizeLinear(q, s, z)  y = `Where(c, d, x)|Less(x, d)` })"},
                 {17, R"((float[N,4] x, bool[4,N] c) => (y) <float s = {0.5}, int8 z = {0}> {
                    q = QuantizeLinear(x, s, z)  d = DequantizeLinear(q, s, z)  e = `Identity|Cast<to = 1>|Flatten`(d)
                    t = Transpose(e)  y = Where(c, t, s) })"},
                 {17, R"((float[N,4] x) => (y) <float s = {0.5}, int8 z = {0}> {
                    q = QuantizeLinear(x, s, z)  d = DequantizeLinear(q, s, z)  y = Cast<to = `6|7|9`>(d) })"},
                 {17, R"((float[N,4] x, bool given) => (y) <float s = {0.5}, int8 z = {0}> { y = If<
                    then_branch = yes () => (float[N,4] a) { q = QuantizeLinear(x, s, z)  a = DequantizeLinear(q, s, z) },
                    else_branch = no () => (float[N,4] b) { b = Neg(x) }>(given) })"}},
});

}  // namespace
}  // namespace opgraft::lowering::dequantized_choice_rule
