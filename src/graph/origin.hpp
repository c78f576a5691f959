// Where in a PyTorch program a node came from.
#pragma once

#include <string>

#include "opgraft/graph.hpp"

namespace opgraft::graph {

/// The path of the module, such as "encoder.layer.0.attention", from either of PyTorch's exporters; empty if the node
/// does not say, or belongs to the outermost module.
std::string module_of(const Node& node);

}  // namespace opgraft::graph
