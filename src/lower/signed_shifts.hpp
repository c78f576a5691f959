// PyTorch exports x << n and x >> n through unsigned types, which TensorRT lacks.
#pragma once

#include <string>
#include <unordered_set>

#include "opgraft/graph.hpp"

namespace opgraft::lowering {

/// Makes each one BitShift of signed integers, which only the newest opsets have. Returns those nodes' names.
std::unordered_set<std::string> restore_signed_shifts(Model& model);

}  // namespace opgraft::lowering
