// Where the Q/DQ pairs go, so that TensorRT keeps tensors in INT8 from one convolution to the next.
#pragma once

#include <map>
#include <set>

#include "opgraft/graph.hpp"

namespace opgraft::quantization {

using Nodes = std::vector<const Node*>;

/// The convolutions of a sorted graph.
struct Convolutions {
  /// Those whose results reach an output through no other. Their errors would be the detections' own.
  Nodes heads;
  Nodes quantizable;
  /// Transposed ones, and those whose weights are computed.
  Nodes unsuited;
};
Convolutions find_convolutions(const Graph& graph, const GraphIndex& index);

struct Placement {
  /// The inputs of nodes that read a dequantised tensor, by position.
  std::set<std::pair<const Node*, std::size_t>> reads;
  /// For each tensor that is quantised, the one that names its group. Tensors that nodes such as Concat join share a
  /// scale, or TensorRT would have to convert between them.
  std::map<std::string, std::string> groups;
  /// Those of them that are computed, not moved from others.
  Strings sources;
};
Placement place_pairs(const Graph& graph, const GraphIndex& index, const Nodes& in_int8);

}  // namespace opgraft::quantization
