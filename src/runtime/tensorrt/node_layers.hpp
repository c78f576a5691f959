// Which layers the parser made for which node of a model's main graph.
//
// The finished network cannot tell: most layers have no name, and a node that needs no layer renames its input. But the
// parser logs each node's outputs as soon as it has made that node's layers.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <unordered_map>

#include "opgraft/graph.hpp"

namespace opgraft::trt {

/// Positions in a network's list of layers, without `end`.
struct LayerSpan {
  std::int32_t begin = 0;
  std::int32_t end = 0;

  bool operator==(const LayerSpan&) const = default;
};

/// By each node's first output. A node that the parser turned into weights has no entry.
using NodeLayers = std::map<std::string, LayerSpan, std::less<>>;

class NodeLayerReader {
 public:
  /// `graph` must outlive the reader.
  explicit NodeLayerReader(const Graph& graph);

  /// Takes each of the parser's messages, with the number of layers that exist by then.
  void read_log(std::string_view message, std::int32_t layer_count);
  const NodeLayers& result() const { return result_; }

 private:
  std::unordered_map<std::string_view, const Node*> producers_;
  NodeLayers result_;
  std::int32_t attributed_ = 0;
};

}  // namespace opgraft::trt
