// What the tasks beyond boxes write their part of the graph with.
#pragma once

#include "vision/convert/network.hpp"
#include "vision/convert/tail_builder.hpp"

namespace opgraft::tasks {

/// The positions of Detect's outputs, and of the one that DetectRotated adds.
enum DetectOutput : std::uint8_t { count_output = 0, boxes_output = 1, indices_output = 4, rotated_output = 5 };

/// The node that found the objects. Adding a node moves it.
Node& selecting_node(conversion::Network& network);

/// The same values in float32.
std::string as_float32(conversion::TailBuilder& graph, const std::string& tensor);

/// What `carried` holds for each detection, decoded: [B,K,count], with zeros in unused slots.
std::string gather_kept(conversion::TailBuilder& graph, conversion::Network& network,
                        const conversion::Carried& carried);

/// Declares an output [B, `other_axes`...], which has its role's name.
void add_output(conversion::TailBuilder& graph, conversion::Network& network, RoleTensor value, const Ints& other_axes,
                DataType type = DataType::float32);

}  // namespace opgraft::tasks
