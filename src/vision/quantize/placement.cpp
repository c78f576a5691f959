#include "vision/quantize/placement.hpp"

#include <ranges>

#include "graph/names.hpp"
#include "graph/nodes.hpp"

namespace opgraft::quantization {
namespace {

/// A convolution of a softmax is the expectation that decodes a distance, and follows the head.
bool decodes(const Node& convolution, const GraphIndex& index) {
  const Node* source = index.producer(convolution.input(0));
  while (source != nullptr && is_one_of(*source, {"Transpose", "Reshape"})) source = index.producer(source->input(0));
  return source != nullptr && source->is("Softmax");
}

/// How many of its first inputs the node passes on without computing with them.
std::size_t moved_inputs(const Node& node, const GraphIndex& index) {
  const auto is_constant = [&](const std::string& name) { return index.constant(name) != nullptr; };
  if (node.is("Concat")) return std::ranges::any_of(node.inputs, is_constant) ? 0 : node.inputs.size();
  const bool moves = node.is("Split") || (node.is("MaxPool") && node.outputs.size() == 1) ||
                     (node.is("Resize") && node.get<std::string>("mode").value_or("nearest") == "nearest");
  return moves && !is_constant(node.input(0)) ? 1 : 0;
}

void join(std::map<std::string, std::string>& groups, const std::string& left, const std::string& right) {
  const std::string kept = groups.try_emplace(left, left).first->second;
  const std::string gone = groups.try_emplace(right, right).first->second;
  for (auto& [tensor, group] : groups) group = group == gone ? kept : group;
}

}  // namespace

Convolutions find_convolutions(const Graph& graph, const GraphIndex& index) {
  Convolutions found;
  std::set<std::string_view> exposed;
  for (const ValueInfo& output : graph.outputs) exposed.insert(output.name);
  for (const Node& node : std::views::reverse(graph.nodes)) {
    const bool is_exposed = std::ranges::any_of(node.outputs, [&](const auto& name) { return exposed.contains(name); });
    if (is_one_of(node, {"Conv", "ConvTranspose"}) && !decodes(node, index)) {
      const Constant* weights = index.constant(node.input(1));
      const bool suits = node.is("Conv") && weights != nullptr && weights->type() == DataType::float32 &&
                         weights->size() != 0 && index.constant(node.input(0)) == nullptr &&
                         (node.input(2).empty() || index.constant(node.input(2)) != nullptr);
      Nodes& inner = suits ? found.quantizable : found.unsuited;
      (is_exposed ? found.heads : inner).push_back(&node);
    } else if (is_exposed && !is_one_of(node, {"Shape", "Size"})) {
      for (const std::string_view input : graph::reads_of(node)) exposed.insert(input);
      exposed.erase("");
    }
  }
  std::ranges::reverse(found.quantizable);
  return found;
}

Placement place_pairs(const Graph& graph, const GraphIndex& index, const Nodes& in_int8) {
  Placement placement;
  auto& groups = placement.groups;
  for (const Node* convolution : in_int8) {
    placement.reads.emplace(convolution, 0);
    groups.try_emplace(convolution->input(0), convolution->input(0));
  }
  const auto is_quantized = [&](const std::string& tensor) { return groups.contains(tensor); };
  std::set<std::string> moved;
  for (const Node& node : std::views::reverse(graph.nodes)) {
    const std::size_t count = std::ranges::any_of(node.outputs, is_quantized) ? moved_inputs(node, index) : 0;
    for (std::size_t position = 0; position < count; ++position) {
      placement.reads.emplace(&node, position);
      for (const std::string& output : node.outputs) {
        if (is_quantized(output)) join(groups, node.inputs[position], *moved.insert(output).first);
      }
    }
  }
  // A shortcut is read in INT8 too, so that the sum fuses with the convolution before it.
  for (const Node& node : graph.nodes) {
    if (!node.is("Add") || !is_quantized(node.outputs[0])) continue;
    for (std::size_t position = 0; position < node.inputs.size(); ++position) {
      if (is_quantized(node.inputs[position])) placement.reads.emplace(&node, position);
    }
  }
  for (const auto& [tensor, group] : groups) {
    if (!moved.contains(tensor)) placement.sources.push_back(tensor);
  }
  return placement;
}

}  // namespace opgraft::quantization
