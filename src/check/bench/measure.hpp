#pragma once

#include <span>

#include "check/bench/subjects.hpp"
#include "check/bench/timings.hpp"

namespace opgraft::bench {

/// Builds or loads every subject, and then times them in turns. Their inputs and outputs stay on the GPU.
/// Each takes those of the `given` inputs whose names it has.
Timings measure(std::span<const Subject> subjects, const Tensors& given, int rounds, bool by_layer);

}  // namespace opgraft::bench
