#include "graph/edits/replacer.hpp"

#include <algorithm>

#include "base/fail.hpp"

namespace opgraft::graph {
namespace {

/// A constant as the simplest attribute that holds it.
AttributeValue attribute_from(const Constant& constant) {
  const bool is_real = is_floating(constant.type());
  if (constant.size() == 1) return is_real ? AttributeValue(constant.floats()[0]) : constant.ints()[0];
  if (constant.dims().size() == 1) return is_real ? AttributeValue(constant.floats()) : constant.ints();
  return constant;
}

}  // namespace

Replacer::Replacer(Graph& graph, const Scope& scope, const ResolvedTarget& target)
    : graph_(&graph), scope_(&scope), target_(&target), names_(NamePool::of_nodes(graph)) {
  for (const Node& node : graph.nodes) positions_.emplace(&node, positions_.size());
}

void Replacer::plan(const Region& region, Strings& warnings) {
  const NodeSet members(region.nodes.begin(), region.nodes.end());
  if (std::ranges::any_of(members, [&](const Node* node) { return replacements_.contains(node); })) {
    fail("it overlaps an earlier match");
  }
  require_closed(region, members);
  require_acyclic(region, members);
  Node node("", region.inputs, region.outputs, region.attributes);
  for (const auto& [attribute, name] : region.lifted) {
    const Constant* constant = scope_->owner(name).constant(name);
    if (constant == nullptr) fail("'{}' is not a constant", name);
    node.set(attribute, attribute_from(*constant));
  }
  for (const std::string& warning : target_->apply(node)) {
    if (warned_.insert(warning).second) warnings.push_back(warning);
  }
  require_same_outputs(node);
  node.name = names_.take(node.op_type);
  for (const Node* member : members) replacements_[member];
  replacements_[*std::ranges::max_element(members, {}, [&](auto* member) { return positions_.at(member); })] =
      std::move(node);
}

void Replacer::commit() {
  std::deque<Node> nodes;
  for (Node& node : graph_->nodes) {
    const auto found = replacements_.find(&node);
    if (found == replacements_.end()) {
      nodes.push_back(std::move(node));
    } else if (found->second) {
      nodes.push_back(std::move(*found->second));
    }
  }
  graph_->nodes = std::move(nodes);
}

void Replacer::require_closed(const Region& region, const NodeSet& members) const {
  for (const Node* node : region.nodes) {
    for (const std::string& value : node->outputs) {
      if (value.empty() || std::ranges::count(region.outputs, value) != 0) continue;
      if (scope_->index.is_output(value)) fail("its inner value '{}' is also an output of the graph", value);
      for (const Node* reader : scope_->index.consumers(value)) {
        if (!members.contains(reader)) fail("its inner value '{}' is also used by the {}", value, describe(*reader));
      }
    }
  }
}

/// Only nodes after the region's first output can depend on it, which ends the search early.
void Replacer::require_acyclic(const Region& region, const NodeSet& members) const {
  std::size_t first = positions_.size();
  for (const std::string& output : region.outputs)
    first = std::min(first, positions_.at(scope_->index.producer(output)));
  NodeSet seen;
  for (const std::string& input : region.inputs) {
    std::vector<const Node*> pending{scope_->index.producer(input)};
    while (!pending.empty()) {
      const Node* node = pending.back();
      pending.pop_back();
      if (members.contains(node)) fail("its input '{}' is computed from one of its own values", input);
      if (node == nullptr || positions_.at(node) < first || !seen.insert(node).second) continue;
      for (const std::string_view name : reads_of(*node)) pending.push_back(scope_->index.producer(name));
    }
  }
}

void Replacer::require_same_outputs(const Node& node) const {
  if (!target_->declaration()) return;
  std::deque<Fact> facts;
  std::vector<const Fact*> inputs;
  for (const std::string& input : node.inputs) {
    inputs.push_back(input.empty() ? nullptr : &facts.emplace_back(Fact{scope_->owner(input).info(input)}));
  }
  const std::vector<ValueInfo> outputs = infer_plugin(*target_->declaration(), node, inputs);
  const auto text_of = [](const ValueInfo& info) {
    return to_string(info.type) + (info.shape ? " " + to_string(*info.shape) : "");
  };
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const ValueInfo& old = scope_->index.info(node.outputs[i]);
    if (!contradict(old, outputs[i])) continue;
    fail("'{}' is {}, but {} would give {}", node.outputs[i], text_of(old), node.op_type, text_of(outputs[i]));
  }
}

}  // namespace opgraft::graph
