#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <unordered_set>

#include "graph/edits/target.hpp"
#include "graph/match/pattern.hpp"
#include "graph/names.hpp"

namespace opgraft::graph {

/// Replaces regions of one sorted graph, each with a node of the target.
class Replacer {
 public:
  Replacer(Graph& graph, const Scope& scope, const ResolvedTarget& target);

  /// Throws the reason if the region has to stay.
  void plan(const Region& region, Strings& warnings);
  /// Carries out the plans, which invalidates the scope's index.
  void commit();

 private:
  using NodeSet = std::unordered_set<const Node*>;

  void require_closed(const Region& region, const NodeSet& members) const;
  void require_acyclic(const Region& region, const NodeSet& members) const;
  void require_same_outputs(const Node& node) const;

  Graph* graph_;
  const Scope* scope_;
  const ResolvedTarget* target_;
  NamePool names_;
  std::unordered_set<std::string> warned_;
  std::unordered_map<const Node*, std::size_t> positions_;
  /// Every node that goes. The new node stands where the last of a region's did.
  std::unordered_map<const Node*, std::optional<Node>> replacements_;
};

}  // namespace opgraft::graph
