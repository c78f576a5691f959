#include <algorithm>
#include <array>
#include <unordered_set>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "graph/edits/edit.hpp"
#include "graph/edits/replacer.hpp"
#include "graph/match/modules.hpp"
#include "graph/match/pattern.hpp"
#include "graph/names.hpp"

namespace opgraft {
namespace {

using graph::Region;
using graph::Replacer;
using graph::Scope;
using NodeSet = std::unordered_set<const Node*>;

bool contains(const Strings& names, std::string_view name) { return std::ranges::find(names, name) != names.end(); }

/// The nodes between the boundary tensors. What is computed from constants alone belongs to no one, so it is left for
/// cleaning up to remove if the region was its only user.
Region region_between(const Graph& graph, const GraphIndex& index, const CollapseOptions& options) {
  graph::require_distinct(options.outputs, "an output");
  const auto variables = graph::variables_of(graph, index, options.inputs);

  Region region{{}, options.inputs, options.outputs, {}, options.lift, {}};
  NodeSet members;
  std::vector<std::string_view> pending;
  for (const std::string& output : options.outputs) {
    if (index.producer(output) == nullptr || contains(options.inputs, output)) {
      fail("'{}' cannot be an output of the subgraph, which does not compute it", output);
    }
    pending.emplace_back(output);
  }
  while (!pending.empty()) {
    const Node* node = index.producer(pending.back());
    if (node == nullptr) fail("the subgraph also depends on the model's input '{}'; add to its inputs", pending.back());
    pending.pop_back();
    if (!members.insert(node).second) continue;
    region.nodes.push_back(node);
    for (const std::string_view name : graph::reads_of(*node)) {
      if (variables.contains(name) && !contains(options.inputs, name)) pending.push_back(name);
    }
  }
  return region;
}

void collapse_boundary(Model& model, const CollapseOptions& options, const graph::ResolvedTarget& target,
                       EditReport& report) {
  const Scope scope{GraphIndex(model.graph)};
  for (const Strings* names : {&options.inputs, &options.outputs}) {
    for (const std::string& name : *names) graph::require_tensor(model.graph, scope.index, name);
  }
  for (const auto& [attribute, name] : options.lift) graph::require_tensor(model.graph, scope.index, name);
  const Region region = region_between(model.graph, scope.index, options);
  Replacer replacer(model.graph, scope, target);
  try {
    replacer.plan(region, report.warnings);
  } catch (const Error& error) {
    fail("cannot collapse the subgraph: {}", error.what());
  }
  replacer.commit();
  report.changes.push_back(
      fmt::format("replaced {} with one {} node", graph::count_of(region.nodes.size(), "node"), target.label()));
}

void collapse_modules(Model& model, const CollapseOptions& options, const graph::ResolvedTarget& target,
                      EditReport& report) {
  const Scope scope{GraphIndex(model.graph)};
  std::vector<graph::ModuleInstance> modules = graph::find_modules(model.graph, scope.index, options.module);
  Replacer replacer(model.graph, scope, target);
  for (auto& [path, region, given] : modules) {
    try {
      for (const auto& [attribute, parameter] : options.lift) {
        const std::string name = fmt::format("{}.{}", path, parameter);
        graph::require_tensor(model.graph, scope.index, name);
        region.lifted[attribute] = name;
        std::erase(region.inputs, name);
      }
      replacer.plan(region, report.warnings);
    } catch (const Error& error) {
      fail("cannot collapse the module {}: {}", printable(path), error.what());
    }
  }
  replacer.commit();
  const Region& first = modules.front().region;
  report.changes.push_back(fmt::format("replaced {} with {}; the first computes {} from {}",
                                       graph::count_of(modules.size(), "module"), target.label(),
                                       graph::quote_all(first.outputs), graph::quote_all(first.inputs)));
}

struct PatternCollapse {
  /// Returns the number of matches replaced.
  std::size_t run(Graph& graph, const Scope* outer) const {
    std::size_t count = 0;
    const Scope scope{GraphIndex(graph), outer};
    Replacer replacer(graph, scope, *target);
    for (Node& node : graph.nodes) {
      for (Attribute& attribute : node.attributes) {
        for (Graph& body : attribute.graphs) count += run(body, &scope);
      }
      const auto region = pattern->match(node, scope, *schemas);
      if (!region) continue;
      try {
        if (!region->mismatch.empty()) throw Error(region->mismatch);
        replacer.plan(*region, report->warnings);
        ++count;
      } catch (const Error& error) {
        report->warnings.push_back(fmt::format("left the match at '{}' alone: {}", region->outputs[0], error.what()));
      }
    }
    replacer.commit();
    return count;
  }

  const graph::Pattern* pattern;
  const graph::ResolvedTarget* target;
  const graph::Schemas* schemas;
  EditReport* report;
};

}  // namespace

EditReport collapse(Model& model, const CollapseOptions& options, const PluginPaths& plugins) {
  const bool has_boundary = !options.inputs.empty() || !options.outputs.empty();
  const std::array ways{options.pattern.has_value(), !options.module.empty(), has_boundary};
  if (std::ranges::count(ways, true) != 1 || (has_boundary && options.outputs.empty())) {
    fail("collapse needs either a pattern, or a module, or the inputs and outputs of a subgraph");
  }
  return graph::apply_edit(model, plugins, [&](Model& edited, EditReport& report) {
    const graph::ResolvedTarget target(options.target, edited, graph::Plugins(plugins));
    tidy(edited, plugins);
    if (options.pattern) {
      const graph::Pattern pattern(*options.pattern, options.lift);
      const graph::Schemas schemas(edited);
      const std::size_t count = PatternCollapse{&pattern, &target, &schemas, &report}.run(edited.graph, nullptr);
      if (count == 0) {
        if (report.warnings.empty()) report.warnings.emplace_back("the pattern matches nowhere");
        return;
      }
      report.changes.push_back(fmt::format("replaced {} of the pattern with {}",
                                           count == 1 ? "1 match" : fmt::format("{} matches", count), target.label()));
    } else if (!options.module.empty()) {
      collapse_modules(edited, options, target, report);
    } else {
      collapse_boundary(edited, options, target, report);
    }
    graph::import_domain(edited.opsets, target.domain());
    target.warn_if_unknown(report);
  });
}

}  // namespace opgraft
