#include "verify/exposure.hpp"

#include <algorithm>
#include <ranges>

#include "graph/facts.hpp"
#include "graph/names.hpp"

namespace opgraft::verify {
namespace {

constexpr double most_exposed_tensors = 256;
/// Judging an element takes some 30 bytes.
constexpr double most_exposed_elements = 32e6;

/// Shapes and constants never exist on the GPU, and an output inside a Q/DQ pair would undo the int8 layer.
bool can_expose(const Anatomy& anatomy, const std::string& tensor) {
  const Node* producer = anatomy.index().producer(tensor);
  if (producer == nullptr || producer->is("DequantizeLinear") || anatomy.index().is_output(tensor)) return false;
  const DataType type = anatomy.index().info(tensor).type;
  const bool is_portable =
      graph::is_floating(type) || type == DataType::int32 || type == DataType::int64 || type == DataType::boolean;
  return is_portable && anatomy.is_used(tensor) && anatomy.varies(tensor) && !anatomy.is_random(tensor);
}

Model at_shapes_of(Model model, const Tensors& inputs, const PluginPaths& plugins) {
  for (ValueInfo& input : model.graph.inputs) {
    const auto given = inputs.find(input.name);
    if (given != inputs.end()) input = graph::info_of(input.name, input.type, given->second.dims());
  }
  model.graph.values.clear();
  infer_shapes(model, plugins);
  return model;
}

}  // namespace

NameSet tie_boundaries(const Anatomy& anatomy) {
  NameSet boundaries;
  for (const Node& node : anatomy.model().graph.nodes) {
    if (anatomy.tie_of(node) == Tie::none || node.is("QuantizeLinear")) continue;
    for (const std::string_view input : graph::reads_of(node)) boundaries.emplace(input);
    boundaries.insert(node.outputs.begin(), node.outputs.end());
  }
  std::erase_if(boundaries, [&](const std::string& tensor) { return !can_expose(anatomy, tensor); });
  return boundaries;
}

NameSet tensors_before(const Anatomy& anatomy, const Strings& targets, const NameSet& known, const Tensors& inputs,
                       const PluginPaths& plugins) {
  NameSet needed(targets.begin(), targets.end());
  Strings found;
  for (const Node& node : std::views::reverse(anatomy.model().graph.nodes)) {
    if (std::ranges::none_of(node.outputs, [&](const std::string& output) { return needed.contains(output); })) {
      continue;
    }
    for (const std::string_view read : graph::reads_of(node)) {
      const std::string input(read);
      if (!known.contains(input) && needed.insert(input).second && can_expose(anatomy, input)) found.push_back(input);
    }
  }

  const Model sized = at_shapes_of(anatomy.model(), inputs, plugins);
  const GraphIndex sizes(sized.graph);
  double elements = 0;
  for (const std::string& tensor : found) {
    double size = 1;
    for (const std::int64_t extent : sizes.info(tensor).dims()) size *= extent < 0 ? 64 : static_cast<double>(extent);
    elements += size;
  }
  const auto count = static_cast<double>(found.size());
  const double wanted = std::min(most_exposed_tensors, count * most_exposed_elements / std::max(elements, 1.0));
  const std::size_t taken = std::min(found.size(), std::max<std::size_t>(static_cast<std::size_t>(wanted), 3));
  NameSet sample;
  for (std::size_t i = 0; i < taken; ++i) sample.insert(found[((2 * i) + 1) * found.size() / (2 * taken)]);
  return sample;
}

Model exposing(const Anatomy& anatomy, const NameSet& tensors) {
  Model model = anatomy.model();
  for (const Node& node : anatomy.model().graph.nodes) {
    for (const std::string& output : node.outputs) {
      if (tensors.contains(output)) model.graph.outputs.push_back(anatomy.index().info(output));
    }
  }
  std::erase_if(model.graph.values, [&](const ValueInfo& value) { return tensors.contains(value.name); });
  return model;
}

}  // namespace opgraft::verify
