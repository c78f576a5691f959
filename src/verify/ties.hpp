// Nodes that have several right answers for the same inputs.
#pragma once

#include <span>

#include "opgraft/graph.hpp"
#include "verify/precision.hpp"

namespace opgraft::verify {

/// For an output of a Tie::choice or Tie::collision node that was given `operands`: `actual`, with the expected values
/// wherever its own are as good.
Tensor forgive_ties(const Node& node, std::size_t output, std::span<const Tensor> operands, const Tensor& expected,
                    const Tensor& actual, Precision precision);

}  // namespace opgraft::verify
