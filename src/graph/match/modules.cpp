#include "graph/match/modules.hpp"

#include <fmt/ranges.h>
#include <fnmatch.h>

#include <algorithm>
#include <set>
#include <unordered_map>
#include <unordered_set>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "graph/facts.hpp"
#include "graph/names.hpp"
#include "graph/origin.hpp"

namespace opgraft::graph {
namespace {

using ModulePaths = std::unordered_map<const Node*, std::string>;

constexpr std::size_t most_modules_named = 12;

/// The module at the pattern's depth that holds this one, if its path matches.
std::string matching_ancestor(const std::string& module, const std::string& pattern) {
  std::vector<std::string_view> names = split(module, '.');
  const std::vector<std::string_view> wanted = split(pattern, '.');
  if (module.empty() || names.size() < wanted.size()) return {};
  names.resize(wanted.size());
  const auto matches = [](std::string_view name, std::string_view glob) {
    return fnmatch(std::string(glob).c_str(), std::string(name).c_str(), 0) == 0;
  };
  return std::ranges::equal(names, wanted, matches) ? fmt::to_string(fmt::join(names, ".")) : "";
}

[[noreturn]] void fail_to_match(const ModulePaths& modules, const std::string& pattern) {
  // The modules beside the first name that is not there.
  for (std::string parent = pattern + "."; !parent.empty();) {
    parent.pop_back();
    parent.erase(parent.rfind('.') + 1);
    std::set<std::string> found;
    for (const auto& [node, module] : modules) found.insert(printable(matching_ancestor(module, parent + "*")));
    found.erase("");
    if (found.empty()) continue;
    Strings named(found.begin(), found.end());
    if (named.size() > most_modules_named) {
      named.resize(most_modules_named);
      named.emplace_back("...");
    }
    fail("no module matches '{}'; there are {}", printable(pattern), fmt::join(named, ", "));
  }
  fail("the model's nodes do not say which PyTorch module they came from, so name its tensors instead");
}

class ModuleReader {
 public:
  ModuleReader(const Graph& graph, const GraphIndex& index)
      : graph_(&graph), index_(&index), variable_(variables_of(graph, index)) {
    for (const Node& node : graph.nodes) {
      positions_.emplace(&node, positions_.size());
      if (is_variable(node)) modules_[&node] = module_of(node);
    }
    join_later_calls();
  }

  std::vector<ModuleInstance> find(const std::string& pattern) const {
    std::vector<ModuleInstance> instances;
    std::unordered_map<std::string, std::size_t> numbers;
    for (const Node& node : graph_->nodes) {
      const std::string path = is_variable(node) ? matching_ancestor(modules_.at(&node), pattern) : "";
      if (path.empty()) continue;
      if (numbers.emplace(path, instances.size()).second) instances.push_back({.path = path, .region = {}});
      instances[numbers.at(path)].region.nodes.push_back(&node);
    }
    if (instances.empty()) fail_to_match(modules_, pattern);
    for (ModuleInstance& instance : instances) {
      fill_holes(instance.region.nodes);
      find_boundary(instance);
    }
    return instances;
  }

 private:
  using Nodes = std::unordered_set<const Node*>;

  bool is_variable(const Node& node) const {
    return std::ranges::any_of(node.outputs, [&](const std::string& name) { return variable_.contains(name); });
  }

  /// The TorchScript exporter numbers only the innermost scope, so the second call of "a" is "a.b_1" and "a_1".
  void join_later_calls() {
    std::set<std::string, std::less<>> paths;
    for (const auto& [node, module] : modules_) paths.insert(module);
    const auto inside = [&](std::string_view parent) {
      return std::ranges::subrange(paths.lower_bound(std::string(parent) + '.'),
                                   paths.lower_bound(std::string(parent) + '/'));
    };
    const auto is_later_call = [&](std::string_view path) {
      return !without_call_number(path).empty() && paths.contains(without_call_number(path)) && inside(path).empty();
    };
    for (auto& [node, module] : modules_) {
      if (is_later_call(module) && std::ranges::any_of(inside(without_call_number(module)), is_later_call))
        module.resize(without_call_number(module).size());
    }
  }

  /// An exporter's optimiser leaves no module on the nodes that it writes. Those between two of a module's are its own.
  void fill_holes(std::vector<const Node*>& nodes) const {
    const std::size_t first = positions_.at(nodes.front());
    const std::size_t last = positions_.at(nodes.back());
    Nodes members(nodes.begin(), nodes.end());
    Nodes reached = members;
    for (std::size_t i = first; i < last; ++i) {
      const Node& node = graph_->nodes[i];
      const auto follows = [&](std::string_view name) { return reached.contains(index_->producer(name)); };
      if (std::ranges::any_of(reads_of(node), follows) && is_variable(node) && modules_.at(&node).empty()) {
        reached.insert(&node);
      }
    }
    nodes.clear();
    for (std::size_t i = last + 1; i-- > first;) {
      const Node& node = graph_->nodes[i];
      if (!members.contains(&node)) continue;
      nodes.push_back(&node);
      for (const std::string_view name : reads_of(node)) {
        if (reached.contains(index_->producer(name))) members.insert(index_->producer(name));
      }
    }
    std::ranges::reverse(nodes);
  }

  /// Other constants, such as shapes and scalars, are part of the module's code.
  bool is_weight(const std::string& name, const std::string& path) const {
    const ValueInfo& info = index_->info(name);
    const bool is_single = info.shape && std::ranges::all_of(info.dims(), [](std::int64_t size) { return size == 1; });
    return name.starts_with(path + '.') || (is_floating(info.type) && !is_single);
  }

  void find_boundary(ModuleInstance& instance) const {
    Region& region = instance.region;
    const Nodes members(region.nodes.begin(), region.nodes.end());
    const auto is_outside = [&](const Node* node) { return !members.contains(node); };
    Strings weights;
    for (const Node* node : region.nodes) {
      Strings reads = node->inputs;
      for (const std::string_view name : captures_of(*node)) reads.emplace_back(name);
      for (const std::string& name : reads) {
        if (name.empty() || !is_outside(index_->producer(name))) continue;
        if (!variable_.contains(name)) {
          if (is_weight(name, instance.path)) weights.push_back(name);
        } else if (std::ranges::count(region.inputs, name) == 0) {
          region.inputs.push_back(name);
        }
      }
      for (const std::string& name : node->outputs) {
        if (!name.empty() && (index_->is_output(name) || std::ranges::any_of(index_->consumers(name), is_outside))) {
          region.outputs.push_back(name);
        }
      }
    }
    instance.given = region.inputs.size();
    region.inputs.insert(region.inputs.end(), weights.begin(), weights.end());
  }

  const Graph* graph_;
  const GraphIndex* index_;
  std::unordered_set<std::string_view> variable_;
  std::unordered_map<const Node*, std::size_t> positions_;
  ModulePaths modules_;
};

}  // namespace

std::vector<ModuleInstance> find_modules(const Graph& graph, const GraphIndex& index, const std::string& pattern) {
  return ModuleReader(graph, index).find(pattern);
}

ModuleInstance find_module(const Graph& graph, const GraphIndex& index, const std::string& pattern) {
  std::vector<ModuleInstance> found = find_modules(graph, index, pattern);
  if (found.size() > 1) {
    fail("'{}' matches {} modules; name one, such as '{}'", printable(pattern), found.size(), printable(found[0].path));
  }
  return std::move(found.front());
}

}  // namespace opgraft::graph
