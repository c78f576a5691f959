// What half precision would spoil.
#pragma once

#include <string>
#include <unordered_set>

#include "graph/plugins.hpp"
#include "opgraft/edits.hpp"

namespace opgraft::graph {

/// Nodes, by the names of their first outputs.
using NodeNames = std::unordered_set<std::string>;

/// Those nodes of a sorted graph with inferred shapes, and the `given` ones. Quantised nodes are not among them.
std::unordered_set<const Node*> needs_full_precision(const Graph& graph, const GraphIndex& index,
                                                     const NodeNames& given, const Plugins& plugins);
/// The same for a model's main graph, by name.
NodeNames sensitive_nodes(const Model& model, const NodeNames& given, const PluginPaths& plugins);

/// Whether a library's operator calls this input by a name for positions. Such a one stays in float32.
bool is_position_input(const Node& node, std::size_t input, const Plugins& plugins);

/// Whether the node is, or directly follows, a QuantizeLinear or DequantizeLinear.
bool is_quantized(const Node& node, const GraphIndex& index);

/// The work of to_fp16() on a sorted model with inferred shapes, without its checks. The `given` nodes stay in float32.
EditReport convert_to_fp16(Model& model, const Fp16Options& options, const NodeNames& given,
                           const PluginPaths& plugins);

}  // namespace opgraft::graph
