// Opsets spell one computation in several ways. Rules and the whitelist see only the newest spelling: a node is
// brought to it first, and to the lowered model's opset last.
#pragma once

#include <cstdint>

#include "opgraft/graph.hpp"

namespace opgraft::lowering {

class Driver;

/// For a standard node of `opset` that reads lowered values.
void modernize(Node& node, std::int64_t opset, Driver& driver);
/// For a node that the whitelist has passed.
void spell_for_target(Node& node, Driver& driver);

}  // namespace opgraft::lowering
