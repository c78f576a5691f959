#include "runtime/tensorrt/node_layers.hpp"

namespace opgraft::trt {

NodeLayerReader::NodeLayerReader(const Graph& graph) {
  for (const Node& node : graph.nodes) {
    for (const std::string& output : node.outputs) producers_.emplace(output, &node);
  }
}

void NodeLayerReader::read_log(std::string_view message, std::int32_t layer_count) {
  // As in "Registering tensor: y_0 for ONNX tensor: y".
  constexpr std::string_view before_name = " for ONNX tensor: ";
  const std::size_t found = message.rfind(before_name);
  if (found == std::string_view::npos) return;
  const auto producer = producers_.find(message.substr(found + before_name.size()));
  // The values of a subgraph are passed over, so its layers go to the node that holds it.
  if (producer == producers_.end()) return;
  result_.try_emplace(producer->second->outputs.front(), LayerSpan{attributed_}).first->second.end = layer_count;
  attributed_ = layer_count;
}

}  // namespace opgraft::trt
