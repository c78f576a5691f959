// TensorRT works out shapes apart from data, and limits what may pass between the two. This follows where each
// value comes from.
#pragma once

#include <cstdint>
#include <unordered_map>

#include "lower/site.hpp"

namespace opgraft::lowering {

/// Whether the elements of that input, and not just its shape, decide the shape of an output.
bool decides_shape(const Node& node, std::size_t input);

class ShapeAudit {
 public:
  void add_input(Value input);
  /// Refuses a node that passes a limit.
  void visit(const Site& at);
  /// Refuses a value whose shape follows from floating-point inputs.
  void require_usable(Value value) const;
  /// Whether its elements depend on those of the model's inputs, and so not on shapes and constants alone.
  bool is_data(Value value) const { return traits_of(value).origin != Origin::shapes; }
  bool has_late_shape(Value value) const { return traits_of(value).has_late_shape; }

 private:
  /// A few numbers that come from inputs through a few numbers are computed with the shapes, on the host.
  enum class Origin : std::uint8_t { shapes, few_integers, few_floats, device };

  struct Traits {
    Origin origin = Origin::shapes;
    /// Its shape is known only once the GPU has computed something.
    bool has_late_shape = false;
    /// It is refused only once it is used, since a masked assignment spreads values that its rewrite does without.
    bool has_shape_of_floats = false;
  };

  Traits traits_of(Value value) const;

  std::unordered_map<const graph::Fact*, Traits> traits_;
};

}  // namespace opgraft::lowering
