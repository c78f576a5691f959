#include <algorithm>

#include "base/fail.hpp"
#include "graph/edits/edit.hpp"
#include "graph/edits/target.hpp"
#include "graph/names.hpp"

namespace opgraft {
namespace {

using graph::names_of;

/// Named as the operator names them, if a library declares it.
std::vector<ValueInfo> default_outputs(const graph::ResolvedTarget& target, const Node& node, const Graph& graph) {
  graph::NamePool taken;
  for (const auto* list : {&graph.inputs, &graph.outputs}) {
    for (const ValueInfo& value : *list) taken.insert(value.name);
  }
  if (!target.declaration()) return {ValueInfo(taken.take("output"))};
  const std::size_t count = graph::instantiate(*target.declaration(), node, [](const std::string&) {}).output_count();
  std::vector<ValueInfo> outputs;
  for (const opgraft_port& port : target.declaration()->outputs().first(count)) {
    outputs.emplace_back(taken.take(port.name));
  }
  return outputs;
}

/// Gives other names to the inner tensors that have those of the new outputs.
Renames make_room(Graph& graph, const Strings& outputs) {
  auto pool = graph::NamePool::of_values(graph);
  Strings taken;
  for (const std::string& name : outputs) {
    if (name.empty()) fail("an output needs a name");
    if (std::ranges::count(graph.inputs, name, &ValueInfo::name) +
            std::ranges::count(graph.outputs, name, &ValueInfo::name) !=
        0) {
      fail("cannot name an output '{}': the model has an input or output of that name", name);
    }
    if (pool.contains(name)) taken.push_back(name);
    pool.insert(name);
  }
  Renames renames;
  for (const std::string& name : taken) renames[name] = pool.take(name);
  graph::rename_values(graph, renames);
  std::erase_if(graph.values, [&](const ValueInfo& value) { return std::ranges::count(outputs, value.name) != 0; });
  return renames;
}

}  // namespace

EditReport append(Model& model, const AppendOptions& options, const PluginPaths& plugins) {
  return graph::apply_edit(model, plugins, [&](Model& edited, EditReport& report) {
    Graph& graph = edited.graph;
    const graph::ResolvedTarget target(options.target, edited, graph::Plugins(plugins));
    Node node;
    node.inputs = options.inputs.empty() ? names_of(graph.outputs) : options.inputs;
    const GraphIndex index(graph);
    for (const std::string& input : node.inputs) {
      if (!input.empty()) graph::require_tensor(graph, index, input);
    }
    report.warnings = target.apply(node);
    target.warn_if_unknown(report);

    std::erase_if(graph.outputs, [&](const ValueInfo& output) {
      if (options.keep_outputs || std::ranges::count(node.inputs, output.name) == 0) return false;
      graph.values.push_back(output);
      return true;
    });
    const auto outputs = options.outputs.empty() ? default_outputs(target, node, graph) : options.outputs;
    node.outputs = names_of(outputs);
    graph::require_distinct(node.outputs, "an output");
    const Renames renames = make_room(graph, node.outputs);
    graph::rename_reads(node, renames);
    for (const auto& [from, to] : renames) report.changes.push_back(fmt::format("renamed '{}' to '{}'", from, to));
    report.changes.push_back(fmt::format("appended {}, which computes {} from {}", target.label(),
                                         graph::quote_all(node.outputs), graph::quote_all(node.inputs)));
    graph.outputs.insert(graph.outputs.end(), outputs.begin(), outputs.end());
    GraphBuilder(edited).add(std::move(node));
  });
}

}  // namespace opgraft
