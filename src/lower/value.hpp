// A tensor of the lowered graph, with what is known about it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "graph/facts.hpp"
#include "opgraft/error.hpp"

namespace opgraft::lowering {

class Driver;

/// Why a node cannot be lowered. The driver catches it, and goes on with the next node.
struct Refusal : Error {
  Refusal(const std::string& reason, std::string step, bool for_want_of_facts = false)
      : Error(reason), next_step(std::move(step)), lacks_facts(for_want_of_facts) {}

  std::string next_step;
  /// A type or a rank is unknown, which an earlier refusal may explain.
  bool lacks_facts;
};

/// The next step is by default to replace the node with an operator of the user's own.
[[noreturn]] void refuse(const std::string& reason, std::string next_step = {});

/// A handle. Asking for what is not known, such as the rank of a plugin's output, refuses the node.
class Value {
 public:
  /// An omitted input.
  Value() = default;
  Value(Driver& driver, const graph::Fact& fact) : driver_(&driver), fact_(&fact) {}

  explicit operator bool() const { return fact_ != nullptr; }
  Driver& driver() const;
  const graph::Fact& fact() const;
  /// Empty if omitted.
  const std::string& name() const { return fact().info.name; }

  /// Undefined if unknown or omitted.
  DataType type() const { return fact().info.type; }
  /// The same, where it must be known.
  DataType known_type() const;
  bool is_floating() const { return graph::is_floating(type()); }

  bool has_rank() const { return fact().info.shape.has_value(); }
  std::int64_t rank() const;
  /// From 0, given an axis that may count from the end.
  std::int64_t axis(std::int64_t given) const;
  /// -1 unless it is fixed.
  std::int64_t extent(std::int64_t given_axis) const;
  Dims dims() const;
  bool is_static() const;

  /// Null unless it is a constant.
  const Constant* constant() const { return fact().constant ? &*fact().constant : nullptr; }
  /// The elements of a value that must be a constant.
  Ints ints() const;
  Floats floats() const;
  /// Nothing unless it is a floating-point constant of one element.
  std::optional<float> single_real() const;

 private:
  const Constant& required_constant() const;
  [[noreturn]] void refuse_unknown(std::string_view what) const;

  Driver* driver_ = nullptr;
  const graph::Fact* fact_ = nullptr;
};
using Values = std::vector<Value>;

/// Whether two axes are known to have one extent.
bool same_extent(Value left, std::int64_t left_axis, Value right, std::int64_t right_axis);

}  // namespace opgraft::lowering
