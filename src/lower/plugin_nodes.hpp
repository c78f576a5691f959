// Nodes whose operators are not ONNX's own. TensorRT looks them up in its plugin registry.
#pragma once

#include "opgraft/graph.hpp"

namespace opgraft::lowering {

class Driver;

/// Whether the node means what ONNX's operator of that name means.
bool is_standard(const Node& node);

/// Spells the node so that TensorRT and ONNX Runtime find its operator, or refuses it.
void route_plugin(Node& node, Driver& driver);

/// For a routed node whose operator does not take the type of its real inputs: the node in a type that it does take.
std::optional<Values> in_another_precision(const Node& node, Driver& driver);

}  // namespace opgraft::lowering
