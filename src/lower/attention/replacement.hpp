#pragma once

#include "graph/names.hpp"
#include "lower/attention/reading.hpp"

namespace opgraft::lowering::attention {

/// The operator with what adapts its inputs and output, as sorted nodes and their constants. The last node writes a
/// new tensor, which is to stand for the reading's result.
Graph write_replacement(const Sampling& sampling, const Reading& reading, const Traces& traces, graph::NamePool& names);

}  // namespace opgraft::lowering::attention
