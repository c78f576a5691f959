#include "lower/value.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/options/spelling.hpp"
#include "base/text.hpp"

namespace opgraft::lowering {

void refuse(const std::string& reason, std::string next_step) {
  if (next_step.empty()) {
    next_step =
        "write it as an operator (`opgraft new`), point the node at that (`opgraft graph retarget`), and pass --plugin";
  }
  throw Refusal{reason, options::spelled(next_step)};
}

Driver& Value::driver() const {
  if (driver_ == nullptr) refuse("it lacks an input", "export the model again");
  return *driver_;
}

const graph::Fact& Value::fact() const {
  static const graph::Fact omitted;
  return fact_ != nullptr ? *fact_ : omitted;
}

void Value::refuse_unknown(std::string_view what) const {
  throw Refusal{fmt::format("it must be rewritten, but the {} of '{}' is unknown", what, printable(name())),
                "declare that tensor's type and shape in the model's value_info", true};
}

DataType Value::known_type() const {
  if (type() == DataType::undefined) refuse_unknown("type");
  return type();
}

std::int64_t Value::rank() const {
  if (!has_rank()) refuse_unknown("rank");
  return std::ssize(*fact().info.shape);
}

std::int64_t Value::axis(std::int64_t given) const {
  if (given < -rank() || given >= rank()) {
    refuse(fmt::format("'{}' has no axis {}", printable(name()), given), "export the model again");
  }
  return given < 0 ? given + rank() : given;
}

std::int64_t Value::extent(std::int64_t given_axis) const { return dims()[axis(given_axis)]; }

Dims Value::dims() const {
  rank();
  return fact().info.dims();
}

bool Value::is_static() const { return has_rank() && std::ranges::all_of(*fact().info.shape, &Dimension::is_fixed); }

const Constant& Value::required_constant() const {
  if (constant() == nullptr) {
    refuse(fmt::format("its input '{}' must be a constant", printable(name())),
           "export the model with that value fixed");
  }
  return *constant();
}

Ints Value::ints() const { return required_constant().ints(); }
Floats Value::floats() const { return required_constant().floats(); }

std::optional<float> Value::single_real() const {
  if (!is_floating() || constant() == nullptr || constant()->size() != 1) return std::nullopt;
  return floats().front();
}

bool same_extent(Value left, std::int64_t left_axis, Value right, std::int64_t right_axis) {
  if (!left.has_rank() || !right.has_rank()) return false;
  const Dimension& one = left.fact().info.shape->at(left.axis(left_axis));
  const Dimension& other = right.fact().info.shape->at(right.axis(right_axis));
  return one.is_fixed() ? one.size == other.size : !one.name.empty() && one == other;
}

}  // namespace opgraft::lowering
