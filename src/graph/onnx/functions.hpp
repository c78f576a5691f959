// Calls replaced by their bodies, through ONNX's inliner.
#pragma once

#include <cstdint>
#include <optional>

#include "graph/facts.hpp"

namespace opgraft::graph {

/// Leaves the model without local functions.
void inline_functions(Model& model);

struct FunctionBody {
  /// It has an input and an output for each that the node does not omit.
  Graph graph;
  std::int64_t opset = 0;
};

/// Whether ONNX defines a standard operator in terms of others.
bool has_function_body(const Node& node, std::int64_t opset);
/// That definition for this node's attributes and input types, if ONNX can write it.
std::optional<FunctionBody> function_body(const Node& node, std::int64_t opset, InputFacts inputs);

}  // namespace opgraft::graph
