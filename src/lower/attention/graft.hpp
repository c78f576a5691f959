// PyTorch exports deformable attention as a GridSample for each level, amid much splitting and transposing. One
// operator does it all, in the layout that the projections around it already have.
#pragma once

#include <string>
#include <unordered_set>

#include "lower/evaluator.hpp"
#include "opgraft/lower.hpp"

namespace opgraft::lowering::attention {

struct Grafts {
  /// The nodes that are gone.
  std::vector<NodeVerdict> replaced;
  /// The names of those that were added.
  std::unordered_set<std::string> written;
  /// What was grafted, and why anything like it was not.
  Strings notes;
};

/// The reason in the verdict of each replaced node.
inline constexpr std::string_view part_of_attention =
    "part of a deformable attention, which the operator opgraft::DeformableAttention computes";

/// Replaces each one in a sorted model's main graph for which the evaluator shows that the results stay the same.
Grafts graft_deformable_attention(Model& model, const PluginPaths& plugins, const Evaluator& evaluate);

}  // namespace opgraft::lowering::attention
