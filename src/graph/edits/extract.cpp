#include <algorithm>
#include <set>

#include "base/fail.hpp"
#include "graph/edits/edit.hpp"
#include "graph/match/modules.hpp"
#include "graph/names.hpp"

namespace opgraft {
namespace {

using graph::names_of;
using NameSet = std::set<std::string, std::less<>>;

/// Infers the type and shape of each tensor, even one that no output depends on.
std::vector<ValueInfo> infer_boundary(Model& model, const Strings& names, const std::vector<ValueInfo>& declared,
                                      const PluginPaths& plugins) {
  Graph& graph = model.graph;
  const GraphIndex before(graph);
  std::vector<ValueInfo> wanted;
  for (const std::string& name : names) {
    graph::require_tensor(graph, before, name);
    const auto given = std::ranges::find(declared, name, &ValueInfo::name);
    wanted.push_back(given != declared.end() ? *given : before.info(name));
    wanted.back().name = name;
  }
  graph.values.insert(graph.values.end(), graph.outputs.begin(), graph.outputs.end());
  graph.outputs = std::move(wanted);
  tidy(model, plugins);
  return std::move(graph.outputs);
}

/// Removes the definitions of the tensors that become inputs.
void cut(Graph& graph, const NameSet& inputs) {
  auto pool = graph::NamePool::of_values(graph);
  for (Node& node : graph.nodes) {
    for (std::string& output : node.outputs) {
      if (inputs.contains(output)) output = pool.take(output);  // its other outputs may still be needed
    }
  }
  const auto is_cut = [&](const auto& value) { return inputs.contains(value.name); };
  std::erase_if(graph.initializers, is_cut);
  std::erase_if(graph.sparse_initializers, is_cut);
  std::erase_if(graph.inputs, is_cut);
}

ExtractOptions boundary_of_module(Model model, const ExtractOptions& options, const PluginPaths& plugins) {
  if (!options.inputs.empty() || !options.outputs.empty()) fail("extract takes a module or tensors, not both");
  tidy(model, plugins);
  const auto [path, region, given] = graph::find_module(model.graph, GraphIndex(model.graph), options.module);
  Strings inputs = region.inputs;
  inputs.resize(given);
  return {inputs, region.outputs, options.declare};
}

}  // namespace

EditReport extract(Model& model, const ExtractOptions& options, const PluginPaths& plugins) {
  if (!options.module.empty()) return extract(model, boundary_of_module(model, options, plugins), plugins);
  return graph::apply_edit(model, plugins, [&](Model& edited, EditReport& report) {
    Graph& graph = edited.graph;
    const Strings outputs = options.outputs.empty() ? names_of(graph.outputs) : options.outputs;
    graph::require_distinct(options.inputs, "an input");
    graph::require_distinct(options.outputs, "an output");
    const NameSet inputs(options.inputs.begin(), options.inputs.end());
    Strings names = options.inputs;
    names.insert(names.end(), outputs.begin(), outputs.end());
    const std::vector<ValueInfo> boundary = infer_boundary(edited, names, options.declare, plugins);

    cut(graph, inputs);
    const auto first_output = boundary.begin() + std::ssize(options.inputs);
    graph.inputs.insert(graph.inputs.begin(), boundary.begin(), first_output);
    graph.outputs.assign(first_output, boundary.end());
    const NameSet on_boundary(names.begin(), names.end());
    std::erase_if(graph.values, [&](const ValueInfo& value) { return on_boundary.contains(value.name); });
    clean_up(edited);

    const GraphIndex index(graph);
    std::erase_if(graph.inputs, [&](const ValueInfo& input) {
      const bool is_read = !index.consumers(input.name).empty() || index.is_output(input.name);
      if (!is_read && inputs.contains(input.name)) {
        report.warnings.push_back(fmt::format("no output depends on '{}', so it is not an input", input.name));
      }
      if (is_read && !inputs.empty() && !inputs.contains(input.name) && index.constant(input.name) == nullptr) {
        report.warnings.push_back(fmt::format("the outputs also depend on '{}', which stays an input", input.name));
      }
      return !is_read;
    });
    const Strings kept_inputs = names_of(graph.required_inputs());
    if (outputs == names_of(model.graph.outputs) && kept_inputs == names_of(model.graph.required_inputs())) return;
    report.changes.push_back(fmt::format("kept {} of {}, which compute {} from {}", graph.nodes.size(),
                                         graph::count_of(model.graph.nodes.size(), "node"), graph::quote_all(outputs),
                                         kept_inputs.empty() ? "constants" : graph::quote_all(kept_inputs)));
  });
}

}  // namespace opgraft
