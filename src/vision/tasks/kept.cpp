#include "vision/tasks/kept.hpp"

#include <algorithm>
#include <ranges>

namespace opgraft::tasks {

Node& selecting_node(conversion::Network& network) {
  return *std::ranges::find_if(std::views::reverse(network.model.graph.nodes),
                               [](const Node& node) { return node.op_type.starts_with("Detect"); });
}

std::string as_float32(conversion::TailBuilder& graph, const std::string& tensor) {
  const bool is_already = GraphIndex(graph.model().graph).info(tensor).type == DataType::float32;
  return is_already ? tensor : graph.cast(tensor, DataType::float32);
}

std::string gather_kept(conversion::TailBuilder& graph, conversion::Network& network,
                        const conversion::Carried& carried) {
  const std::string kept = graph.unique_name("kept_" + carried.role);
  Node node("GatherKept", {selecting_node(network).outputs[indices_output]}, {kept},
            {{"channels", std::int64_t{carried.count}}});
  node.name = "gather_" + carried.role;
  node.inputs.insert(node.inputs.end(), carried.tensors.begin(), carried.tensors.end());
  if (carried.in_heads) {
    Floats strides;
    Ints anchor_counts;
    for (const conversion::Head& head : network.decoding.heads) {
      strides.insert(strides.end(), {head.stride_x, head.stride_y});
      anchor_counts.push_back(head.boxes_per_cell());
    }
    node.set("first_channel", std::int64_t{carried.first});
    node.set("strides", strides);
    node.set("anchor_counts", anchor_counts);
  }
  if (carried.in_heads && carried.point_size != 0) {
    node.set("point_size", std::int64_t{carried.point_size});
    node.set("point_gain", carried.gain);
    node.set("point_origin", carried.origin);
  }
  graph.add_plugin(std::move(node));
  return kept;
}

void add_output(conversion::TailBuilder& graph, conversion::Network& network, RoleTensor value, const Ints& other_axes,
                DataType type) {
  graph.batch_output(value.tensor, value.role, type, other_axes);
  value.tensor = value.role;
  network.info.outputs.further.push_back(std::move(value));
}

}  // namespace opgraft::tasks
