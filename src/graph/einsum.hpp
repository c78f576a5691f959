#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "opgraft/graph.hpp"

namespace opgraft::graph {

/// A label for each axis. Those of an ellipsis are digits, counted from its end.
struct EinsumLabels {
  std::vector<std::string> inputs;
  std::string output;
};

/// `ranks` are the inputs', and one may be unknown if its term has no ellipsis. Nothing if the equation is malformed
/// or does not fit them.
std::optional<EinsumLabels> einsum_labels(const Node& node, std::span<const std::optional<std::size_t>> ranks);

}  // namespace opgraft::graph
