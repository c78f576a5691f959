// What the kit does for ports with roles, so that neither shape rules nor kernels need to.
#pragma once

#include "kit/op/declared/descriptor.hpp"

namespace opgraft::kit::detail {

/// The shapes of all outputs, given those that shape() returned.
Shapes complete_shapes(const Descriptor& descriptor, RawShapes inputs, const Shapes& given, std::size_t output_count);

/// Fills each InOut's output from its input and clears what is counted, and then runs the kernel.
void run_with_roles(const Descriptor& descriptor, bool on_cuda, const void* op, void* state, opgraft_run_call call);

}  // namespace opgraft::kit::detail
