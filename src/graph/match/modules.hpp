// The nodes of a PyTorch module, and the tensors around them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "graph/match/pattern.hpp"

namespace opgraft::graph {

struct ModuleInstance {
  /// Such as "encoder.layers.0.attn".
  std::string path;
  /// Its inputs are the tensors that it is given and then its weights, each in the order in which it reads them. A
  /// weight that it reads twice is listed twice, since an exporter may have joined two that were equal.
  Region region;
  /// How many of the inputs come before the weights.
  std::size_t given = 0;
};

/// The modules whose paths match, in the graph's order. A `*` stands for any part of one name. Fails if there is none.
/// `graph` is tidy.
std::vector<ModuleInstance> find_modules(const Graph& graph, const GraphIndex& index, const std::string& pattern);
/// The same, but fails if there are several.
ModuleInstance find_module(const Graph& graph, const GraphIndex& index, const std::string& pattern);

}  // namespace opgraft::graph
