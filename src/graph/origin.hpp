// Where in a PyTorch program a node came from.
#pragma once

#include <string>
#include <string_view>

#include "opgraft/graph.hpp"

namespace opgraft::graph {

/// The path of the module, such as "encoder.layer.0.attention", from either of PyTorch's exporters; empty if the node
/// does not say, or belongs to the outermost module.
std::string module_of(const Node& node);

/// "fc_1" is how the TorchScript exporter names the second call of "fc". Empty if the name has no such number.
std::string_view without_call_number(std::string_view name);

/// Forgets the extents that the TorchScript exporter has named, as in "Conv3_dim_2": it gives unequal ones one name.
ValueInfo without_invented_extents(ValueInfo info);

}  // namespace opgraft::graph
