#include "graph/plugin_nodes.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "graph/names.hpp"
#include "graph/onnx/schemas.hpp"
#include "graph/plugins.hpp"
#include "kit/op/attribute_names.hpp"

namespace opgraft::graph {
namespace {

// No instance is made, since the attributes of a node inside a function may be the caller's to give.
void require_as_declared(const op::Operator& op, const Node& node) {
  for (const Attribute& attribute : node.attributes) op::require_declared(op, attribute.name);
  const std::size_t most = op.outputs().size();
  const std::size_t least = std::ranges::count(op.outputs(), OPGRAFT_PORT_REQUIRED, &opgraft_port::kind);
  if (node.outputs.size() >= least && node.outputs.size() <= most) return;
  fail("{} has {}{}, not {}", op.name(), least == most ? "" : fmt::format("{} to ", least), count_of(most, "output"),
       node.outputs.size());
}

void require_all_as_declared(const std::deque<Node>& nodes, const Schemas& schemas, const Plugins& plugins) {
  for (const Node& node : nodes) {
    for (const Attribute& attribute : node.attributes) {
      for (const Graph& body : attribute.graphs) require_all_as_declared(body.nodes, schemas, plugins);
    }
    if (schemas.has_standard(node) || schemas.has_function(node)) continue;
    const std::optional<op::Operator> op = plugins.find(node);
    try {
      if (op) require_as_declared(*op, node);
    } catch (const Error& error) {
      fail("the {} is invalid: {}", describe(node), error.what());
    }
  }
}

}  // namespace

void require_plugin_nodes_as_declared(const Model& model, const PluginPaths& plugins) {
  const Schemas schemas(model);
  const Plugins operators(plugins);
  require_all_as_declared(model.graph.nodes, schemas, operators);
  for (const Function& function : model.functions) require_all_as_declared(function.nodes, schemas, operators);
}

}  // namespace opgraft::graph
