#pragma once

#include <unordered_set>

#include "graph/facts.hpp"

namespace opgraft::graph {

/// The nodes of a sorted graph with inferred shapes whose results half precision would spoil.
std::unordered_set<const Node*> needs_full_precision(const Graph& graph, const GraphIndex& index);

}  // namespace opgraft::graph
