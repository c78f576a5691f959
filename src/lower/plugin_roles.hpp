// What TensorRT needs around a plugin that has shape inputs or counted outputs.
#pragma once

#include <optional>

#include "lower/value.hpp"

namespace opgraft::lowering {

/// For a routed node whose outputs are inferred: what stands for them, or nothing if the node can pass as it is.
std::optional<Values> with_roles_honoured(const Node& node, Driver& driver);

}  // namespace opgraft::lowering
