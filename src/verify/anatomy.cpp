#include "verify/anatomy.hpp"

#include <algorithm>

#include "graph/facts.hpp"
#include "graph/names.hpp"
#include "graph/onnx/schemas.hpp"
#include "graph/plugins.hpp"

namespace opgraft::verify {
namespace {

bool draws_at_random(const Node& node, const GraphIndex& index) {
  if (node.is("Dropout") && !node.input(2).empty()) {
    const Constant* training = index.constant(node.input(2));
    return training == nullptr || training->ints() != Ints{0};
  }
  for (const Attribute& attribute : node.attributes) {
    for (const Graph& body : attribute.graphs) {
      if (std::ranges::any_of(body.nodes, [&](const Node& inner) { return draws_at_random(inner, index); })) {
        return true;
      }
    }
  }
  return is_one_of(
      node, {"RandomNormal", "RandomNormalLike", "RandomUniform", "RandomUniformLike", "Bernoulli", "Multinomial"});
}

}  // namespace

bool only_moves(const Node& node) {
  return is_one_of(
      node, {"Identity", "Reshape", "Flatten", "Squeeze", "Unsqueeze", "Transpose", "Expand", "Tile", "Slice", "Split",
             "Concat", "Gather", "GatherElements", "GatherND", "DepthToSpace", "SpaceToDepth"});
}

std::size_t axis_of(const Node& node, std::size_t rank, std::int64_t by_default) {
  const std::int64_t axis = node.get<std::int64_t>("axis").value_or(by_default);
  return axis < 0 ? axis + rank : axis;
}

Anatomy::Anatomy(Model model, const PluginPaths& plugins) : model_(std::move(model)), index_(model_.graph) {
  const graph::Plugins operators(plugins);
  for (const ValueInfo& input : model_.graph.required_inputs()) varying_.insert(input.name);
  for (const Node& node : model_.graph.nodes) {
    const auto op = graph::is_standard_operator(node.op_type) ? std::nullopt : operators.find(node);
    if (is_called_nms(node) || (op && op->has_trait(OPGRAFT_TRAIT_SELECTS))) selecting_.insert(&node);
    if (is_one_of(node, {"Shape", "Size"})) continue;
    const auto reads = [&](const NameSet& names) {
      return std::ranges::any_of(graph::reads_of(node), [&](auto name) { return names.contains(std::string(name)); });
    };
    const bool is_varying = reads(varying_);
    const bool is_drawn = draws_at_random(node, index_) || reads(random_);
    for (const std::string& output : node.outputs) {
      if (is_varying && !output.empty()) varying_.insert(output);
      if (is_drawn && !output.empty()) random_.insert(output);
    }
  }
}

bool Anatomy::is_used(const std::string& tensor) const {
  return !tensor.empty() && (index_.is_output(tensor) || !index_.consumers(tensor).empty());
}

Tie Anatomy::tie_of(const Node& node) const {
  if (node.outputs.empty() || !std::ranges::any_of(node.outputs, [&](const auto& name) { return varies(name); })) {
    return Tie::none;
  }
  if (selecting_.contains(&node)) return Tie::detections;
  if (is_one_of(node, {"Scatter", "ScatterElements", "ScatterND", "MaxUnpool"})) {
    return node.get<std::string>("reduction").value_or("none") == "none" ? Tie::collision : Tie::none;
  }
  if (node.is("TopK")) return Tie::choice;
  if (graph::has_body(node) || !graph::same_domain(node.domain, "")) return Tie::step;

  const auto is_real = [&](const std::string& name) { return graph::is_floating(index_.info(name).type); };
  if (std::ranges::none_of(node.inputs, is_real)) return Tie::none;
  if (is_one_of(node, {"ArgMax", "ArgMin"})) return Tie::choice;
  if (node.is("MaxPool")) return node.outputs.size() > 1 && is_used(node.outputs[1]) ? Tie::choice : Tie::none;
  const bool steps = is_one_of(node, {"Greater", "GreaterOrEqual", "Less", "LessOrEqual", "Equal", "Floor", "Ceil",
                                      "Round", "Sign", "Mod", "NonZero", "Unique", "Hardmax", "ThresholdedRelu",
                                      "Shrink", "RoiAlign", "MaxRoiPool", "QuantizeLinear"}) ||
                     (is_one_of(node, {"Cast", "CastLike"}) && !is_real(node.outputs[0])) ||
                     (node.is("GridSample") && node.get<std::string>("mode") == "nearest");
  return steps ? Tie::step : Tie::none;
}

}  // namespace opgraft::verify
