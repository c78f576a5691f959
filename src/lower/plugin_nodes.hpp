// Nodes whose operators are not ONNX's own. TensorRT looks them up in its plugin registry.
#pragma once

#include "opgraft/graph.hpp"

namespace opgraft::lowering {

class Driver;

/// Whether the node means what ONNX's operator of that name means.
bool is_standard(const Node& node);

/// Spells the node so that TensorRT and ONNX Runtime find its operator, or refuses it.
void route_plugin(Node& node, Driver& driver);

}  // namespace opgraft::lowering
