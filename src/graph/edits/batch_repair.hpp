// An export with a fixed batch has that number baked into constants, where it looks like any other. To find it, the
// graph is inferred twice side by side: as it was, and with a larger batch. An axis that differs holds the batch.
#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <unordered_set>

#include "graph/inference.hpp"
#include "opgraft/edits.hpp"

namespace opgraft::graph {

class BatchRepair {
 public:
  /// The larger batch is this many times the old one.
  static constexpr std::int64_t growth = 13;

  /// `source` is tidy, and works when the first axis of `inputs` is `batch`. `target` is a copy of it.
  BatchRepair(const Model& source, const Strings& inputs, std::int64_t batch, Model& target,
              const PluginPaths& plugins);

  /// Rewrites the target's nodes to work at any batch size. Throws if one cannot.
  void run(EditReport& report);
  /// A value's declaration for another batch size.
  ValueInfo redeclare(ValueInfo declared, const Dimension& old_batch, const Dimension& new_batch) const;

 private:
  std::optional<std::size_t> batch_axis(const std::string& value) const;
  void repair(Node& node);
  void repair_reshape(Node& node);
  void repair_fixed_reshape(Node& node, std::size_t axis);
  void repair_resize(Node& node);
  void repair_expand(Node& node);
  void repair_gather(Node& node);
  void broadcast_operands(Node& node);
  bool repeats_along(const std::string& value, std::size_t axis) const;
  void assume_declared_shapes(const Node& node);
  void follow_batch(const Node& node);
  /// Why the node may not treat the items of a batch alike, or nothing.
  std::string_view doubt(const Node& node) const;

  /// These add to the target and return the new value.
  std::string constant(const Constant& value);
  std::string list(Ints values) { return constant(Constant::list(std::move(values))); }
  std::string add(std::string_view op_type, Strings inputs, std::vector<Attribute> attributes = {});
  /// `extents`, with the one at `axis` taken from the same axis of `value` at run time.
  std::string extents_with(const Ints& extents, std::size_t axis, const std::string& value);

  const Graph* source_;
  GraphIndex index_;
  std::int64_t batch_;
  Rules rules_;
  Inference before_;
  Inference after_;
  GraphBuilder builder_;
  /// Values whose elements depend on the batched inputs.
  std::unordered_set<std::string> dependent_;
  /// Values computed from a Range over the batch, such as indices into a flattened one.
  std::unordered_set<std::string> numbered_;
  /// For an axis that merges the batch with others, the extent of those that come before it: S in [S*B,C].
  std::unordered_map<std::string, std::int64_t> outer_extents_;
};

}  // namespace opgraft::graph
