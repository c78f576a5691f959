#pragma once

#include "graph/names.hpp"
#include "opgraft/graph.hpp"

namespace opgraft::graph {

/// Dynamic quantisation takes one scale from the whole batch, so each item's answer depends on the others.
inline bool quantizes_dynamically(const Model& model) {
  return any_node(model, [](const Node& node) { return node.is("DynamicQuantizeLinear"); });
}

/// Whether a DequantizeLinear leaves its zero point out.
inline bool omits_zero_points(const Model& model) {
  return any_node(model, [](const Node& node) { return node.is("DequantizeLinear") && node.input(2).empty(); });
}

}  // namespace opgraft::graph
