#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "graph/onnx/schemas.hpp"
#include "opgraft/edits.hpp"

namespace opgraft::graph {

/// A graph, with the graphs around it.
struct Scope {
  GraphIndex index;
  const Scope* outer = nullptr;

  /// The index of the nearest graph that defines the value.
  const GraphIndex& owner(std::string_view value) const {
    return outer == nullptr || index.defines(value) ? index : outer->owner(value);
  }
};

/// Nodes that could become one.
struct Region {
  std::vector<const Node*> nodes;
  Strings inputs;
  Strings outputs;
  /// Attributes of the nodes that a pattern captured.
  std::vector<Attribute> attributes;
  /// Attribute name to the constant tensor that gives its value.
  Renames lifted;
  /// Why a match of a pattern's structure is not a match of the pattern; empty if it is one.
  std::string mismatch;
};

class Pattern {
 public:
  /// Throws unless the graph is connected and `lift` names its inputs and constants.
  Pattern(Model model, Renames lift);

  /// The match in which `anchor` writes the pattern's first output; failing that, one of its structure alone.
  std::optional<Region> match(const Node& anchor, const Scope& scope, const Schemas& schemas) const;

 private:
  class Search;

  void order_steps();

  Model model_;
  GraphIndex index_;
  Renames lift_;
  std::set<std::string, std::less<>> lifted_;
  /// The nodes that are not constants, each sharing a value with an earlier one.
  std::vector<const Node*> steps_;
};

}  // namespace opgraft::graph
