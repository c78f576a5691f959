#include "graph/edits/masks.hpp"

#include <algorithm>
#include <cmath>

namespace opgraft::graph {
namespace {

constexpr float least_half = -65504;

/// NaN for anything but a float32 scalar.
float number_in(const Constant* constant) {
  const bool is_number = constant != nullptr && constant->dims().empty() && constant->type() == DataType::float32;
  return is_number ? constant->floats().front() : NAN;
}

/// The input of a Where that is such a number, or 0. It swallows any score that is added to it.
std::size_t hiding_input(const Node* node, const GraphIndex& index) {
  for (const std::size_t input : {1, 2}) {
    const float value = node != nullptr && node->is("Where") ? number_in(index.constant(node->input(input))) : NAN;
    if (std::isfinite(value) && value <= -1e9F) return input;
  }
  return 0;
}

/// The Where that gives the same scores, if the node hides some.
std::optional<Node> as_choice(const Node& node, const GraphIndex& index) {
  if (hiding_input(&node, index) != 0) return node;
  for (const std::size_t side : {0, 1}) {
    const Node* mask = node.is("Add") ? index.producer(node.input(side)) : nullptr;
    const std::size_t hiding = hiding_input(mask, index);
    if (hiding == 0 || number_in(index.constant(mask->input(3 - hiding))) != 0) continue;
    Node choice = node;
    choice.op_type = "Where";
    choice.inputs = mask->inputs;
    choice.inputs[3 - hiding] = node.input(1 - side);
    return choice;
  }
  return {};
}

}  // namespace

void soften_masks(Model& model) {
  const GraphIndex index(model.graph);
  GraphBuilder builder(model);
  const auto is_softmax = [](const Node* node) { return node->is("Softmax"); };
  for (Node& node : model.graph.nodes) {
    std::optional<Node> choice = as_choice(node, index);
    if (!choice || !std::ranges::all_of(index.consumers(node.outputs.at(0)), is_softmax)) continue;
    if (index.is_output(node.outputs[0])) continue;
    choice->inputs[hiding_input(&*choice, index)] = builder.constant(Constant::scalar(least_half));
    node.op_type = choice->op_type;
    node.inputs = choice->inputs;
  }
}

}  // namespace opgraft::graph
