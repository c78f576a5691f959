#include <algorithm>

#include "base/fail.hpp"
#include "graph/names.hpp"
#include "graph/plugins.hpp"
#include "opgraft/graph.hpp"

namespace opgraft {

struct GraphBuilder::Names {
  graph::NamePool values;
  graph::NamePool nodes;
};

GraphBuilder::GraphBuilder(Model& model)
    : model_(&model),
      names_(std::make_shared<Names>(
          Names{graph::NamePool::of_values(model.graph), graph::NamePool::of_nodes(model.graph)})) {}

std::string GraphBuilder::unique_name(std::string_view hint) { return names_->values.take(hint); }

std::string GraphBuilder::input(std::string_view name, DataType type, Dimensions shape) {
  return model_->graph.inputs.emplace_back(unique_name(name), type, std::move(shape)).name;
}

std::string GraphBuilder::constant(Constant value, std::string_view hint) {
  std::string name = unique_name(hint);
  model_->graph.initializers.push_back({name, std::move(value)});
  return name;
}

std::string GraphBuilder::add(std::string_view op_type, Strings inputs, std::vector<Attribute> attributes,
                              std::string_view hint) {
  Node node(std::string(op_type), std::move(inputs), {unique_name(hint.empty() ? op_type : hint)},
            std::move(attributes));
  node.name = node.outputs.front();
  return add(std::move(node)).outputs.front();
}

Node& GraphBuilder::add(Node node) {
  for (const std::string& output : node.outputs) names_->values.insert(output);
  node.name = names_->nodes.take(node.name.empty() ? node.op_type : node.name);
  graph::import_domain(model_->opsets, node.domain);
  return model_->graph.nodes.emplace_back(std::move(node));
}

Node& GraphBuilder::add_plugin(Node node, std::string_view version) {
  graph::mark_as_plugin(node, node.domain.empty() ? std::string(graph::own_domain) : node.domain, version);
  return add(std::move(node));
}

ValueInfo& GraphBuilder::output(std::string_view value, std::string_view name) {
  Graph& graph = model_->graph;
  // Copies, because the arguments may point into what is renamed below.
  std::string source(value);
  const std::string wanted(name.empty() ? value : name);
  const auto existing = std::ranges::find(graph.outputs, wanted, &ValueInfo::name);
  if (existing != graph.outputs.end()) {
    if (wanted != source) fail("the model already has an output named '{}'", wanted);
    return *existing;
  }
  if (wanted != source) {
    if (std::ranges::count(graph.required_inputs(), wanted, &ValueInfo::name) != 0) {
      fail("cannot name an output '{}': the model has an input of that name", wanted);
    }
    if (names_->values.contains(wanted)) graph::rename_values(graph, {{wanted, unique_name(wanted)}});
    add(Node("Identity", {std::move(source)}, {wanted}));
  }
  return graph.outputs.emplace_back(wanted);
}

}  // namespace opgraft
