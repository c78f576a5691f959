#pragma once

#include <string>
#include <unordered_set>

#include "opgraft/graph.hpp"

namespace opgraft::lowering {

/// Replaces each product of dynamically quantised tensors in a sorted graph with the product of the floats that they
/// stand for, and cleans up. Returns the names of the new nodes, which are those of the integer products.
std::unordered_set<std::string> undo_dynamic_quantization(Model& model);

}  // namespace opgraft::lowering
