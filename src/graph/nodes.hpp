// Questions about what kind of node one is.
#pragma once

#include <algorithm>
#include <initializer_list>
#include <string_view>

#include "opgraft/graph.hpp"

namespace opgraft {

/// Whether the node is one of these standard operators.
inline bool is_one_of(const Node& node, std::initializer_list<std::string_view> op_types) {
  return std::ranges::any_of(op_types, [&](std::string_view op_type) { return node.is(op_type); });
}

/// A plugin that has no descriptor, such as NVIDIA's, tells what it is by its name alone.
inline bool is_called_nms(const Node& node) {
  return node.is("NonMaxSuppression") || node.op_type.find("NMS") != std::string::npos;
}

}  // namespace opgraft
