#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "opgraft/graph.hpp"

namespace opgraft::graph {

/// The operator type and attributes that a serialized NVIDIA NMS plugin stands for, as a node without inputs or
/// outputs. Nothing if `plugin` is another plugin; an Error if the bytes have no known layout or ask for something we
/// lack.
std::optional<Node> read_nms_state(const std::string& plugin, std::string_view bytes);

}  // namespace opgraft::graph
