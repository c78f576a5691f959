// The nodes that every export of deformable attention has: a GridSample for each level, joined, weighted and summed.
#pragma once

#include <optional>
#include <string>
#include <unordered_set>
#include <vector>

#include "opgraft/graph.hpp"

namespace opgraft::lowering::attention {

/// Some exports compute their locations in float64 by accident. Lowering runs that in float32 in any case.
constexpr bool is_plain_real(DataType type) {
  return type == DataType::float32 || type == DataType::float16 || type == DataType::float64;
}

/// A tensor from which another follows by moving elements, as `scale * tensor + shift`.
struct Ancestor {
  std::string name;
  float scale = 1;
  float shift = 0;

  bool operator==(const Ancestor&) const = default;
};
/// The farthest first.
using Lineage = std::vector<Ancestor>;

struct Sampling {
  /// The GridSamples, in the order in which they are joined.
  std::vector<const Node*> levels;
  /// What all of their maps come from, all of their grids, and the weights.
  Lineage values;
  Lineage grids;
  Lineage weights;
  /// The sum, and then each tensor that only rearranges the one before.
  Strings results;
  /// All that lies between those.
  std::unordered_set<const Node*> nodes;
};

/// The sampling that ends in this node, if there is one. It looks at no shape.
std::optional<Sampling> sampling_before(const Node& sum, const GraphIndex& index);

/// Whether it samples as the operator does: bilinearly, between pixel centres, with zeros outside.
bool samples_plainly(const Node& grid_sample);

}  // namespace opgraft::lowering::attention
