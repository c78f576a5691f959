// Which attributes a node may give an operator.
#pragma once

#include <string_view>

#include "kit/op/operator.hpp"

namespace opgraft::op {

/// Whether hosts find the operator by this attribute. Any node may have these, and no operator declares them.
inline bool is_lookup_attribute(std::string_view name) {
  return name == "plugin_namespace" || name == "plugin_version";
}

/// Refuses any other that the operator does not declare: were it a misspelling, a default would take its place.
void require_declared(const Operator& op, std::string_view attribute);

}  // namespace opgraft::op
