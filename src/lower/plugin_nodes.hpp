// Nodes whose operators are not ONNX's own. TensorRT looks them up in its plugin registry.
#pragma once

#include "opgraft/graph.hpp"

namespace opgraft::lowering {

class Driver;
struct Rule;

/// Whether the node means what ONNX's operator of that name means.
bool is_standard(const Node& node);

/// NVIDIA has a plugin of ScatterElements' name and meaning. A node that asks for it is the standard one.
void forget_stock_twin(Node& node);

/// The rules that can write standard nodes for another project's plugin node.
std::vector<const Rule*> rules_for_plugin(const Node& node, const Driver& driver);

/// Spells the node so that TensorRT and ONNX Runtime find its operator, or refuses it.
void route_plugin(Node& node, Driver& driver);

/// For a routed node whose operator does not take the type of its real inputs: the node in a type that it does take.
std::optional<Values> in_another_precision(const Node& node, Driver& driver);

}  // namespace opgraft::lowering
