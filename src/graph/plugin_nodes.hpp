#pragma once

#include "opgraft/graph.hpp"

namespace opgraft::graph {

/// Refuses a node with an attribute that its operator does not declare, or a number of outputs that it never has.
/// Call it before a model goes to ONNX Runtime or TensorRT's parser, which show an operator only what it asks for.
void require_plugin_nodes_as_declared(const Model& model, const PluginPaths& plugins);

}  // namespace opgraft::graph
