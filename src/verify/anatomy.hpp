// What a comparison has to know about a model's nodes and tensors.
#pragma once

#include <cstdint>
#include <string>
#include <unordered_set>

#include "graph/nodes.hpp"
#include "opgraft/graph.hpp"

namespace opgraft::verify {

using NameSet = std::unordered_set<std::string>;

/// How a node can give another answer for nearly the same inputs.
enum class Tie : std::uint8_t {
  none,
  step,        ///< Its output jumps somewhere, as Floor's does. A plugin or a subgraph is taken to.
  choice,      ///< It picks the largest elements or the smallest.
  collision,   ///< It may write several updates to one place.
  detections,  ///< It is an NMS.
};

/// Whether the node's outputs hold elements of its first input, or of all for a Concat, and nothing else.
bool only_moves(const Node& node);
/// The node's `axis` as an index into a shape of this rank.
std::size_t axis_of(const Node& node, std::size_t rank, std::int64_t by_default);

class Anatomy {
 public:
  /// `model` is tidy.
  explicit Anatomy(Model model, const PluginPaths& plugins = {});
  Anatomy(const Anatomy&) = delete;
  Anatomy& operator=(const Anatomy&) = delete;

  const Model& model() const { return model_; }
  const GraphIndex& index() const { return index_; }

  /// Whether the tensor depends on the inputs' values, and not just on their shapes.
  bool varies(const std::string& tensor) const { return varying_.contains(tensor); }
  bool is_random(const std::string& tensor) const { return random_.contains(tensor); }
  bool is_used(const std::string& tensor) const;
  Tie tie_of(const Node& node) const;

 private:
  Model model_;
  GraphIndex index_;
  NameSet varying_;
  NameSet random_;
  std::unordered_set<const Node*> selecting_;
};

}  // namespace opgraft::verify
