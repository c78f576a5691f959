// For a host that cuts counted outputs to their count itself.
#pragma once

#include <span>

#include "kit/op/operator.hpp"

namespace opgraft::op {

/// Copies on `stream` from the memory of `device`. A copy to the CPU is complete on return.
void copy_from(const Operator& op, Device device, const void* from, Device to_device, void* to, std::size_t bytes,
               void* stream);

/// Waits for the run that wrote `outputs`, and gives each counted one the rows that it has. Refuses an impossible
/// count.
void cut_to_count(const Operator& op, Device device, std::span<Tensor> outputs, void* stream);

}  // namespace opgraft::op
