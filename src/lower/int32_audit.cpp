#include "lower/int32_audit.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace opgraft::lowering {
namespace {

/// Whether the result is the same for any value beyond every int32.
bool only_bounds(const Site& at, std::size_t input) {
  return (at.is("Slice") && input > 0) || (at.is("Loop") && input == 0) || (at.is("NonMaxSuppression") && input == 2) ||
         at.is_one_of({"Shape", "Size", "Less", "LessOrEqual", "Greater", "GreaterOrEqual", "Equal"});
}

bool only_moves(const Site& at) {
  return (at.is("Cast") && at.output().type() == DataType::int64) ||
         at.is_one_of({"Concat", "Expand", "Gather", "Identity", "Reshape", "Slice", "Squeeze", "Unsqueeze",
                       "Transpose", "Where", "Min", "Max", "Clip", "ReduceMin", "ReduceMax"});
}

[[noreturn]] void refuse_value(std::int64_t low, std::int64_t high) {
  refuse(fmt::format("TensorRT 8 has 32-bit integers only, which cannot hold {}", high != 0 ? high : low),
         "use TensorRT 10 or later, or keep the model's integers within 32 bits");
}

}  // namespace

Int32Audit::Excess Int32Audit::excess_of(Value value) {
  if (value.type() != DataType::int64) return {};
  if (const auto found = known_.find(&value.fact()); found != known_.end()) return found->second;
  if (value.constant() == nullptr) return {};
  Excess excess;
  const Tensor elements = value.constant()->tensor();
  for (const std::int64_t element : elements.values<std::int64_t>()) {
    if (element < INT32_MIN) excess.low = std::min(excess.low, element);
    if (element > INT32_MAX) excess.high = std::max(excess.high, element);
  }
  return known_[&value.fact()] = excess;
}

void Int32Audit::visit(const Site& at) {
  Values inputs = at.inputs();
  const auto filler = at.is("ConstantOfShape") ? at.node().get<Constant>("value") : std::nullopt;
  if (filler && filler->type() == DataType::int64) inputs = {at.constant(*filler)};
  const auto is_bound = [&](Value input) { return excess_of(input).low != 0 || excess_of(input).high != 0; };
  // Two clamped values would compare as equal.
  const bool is_alone = at.is("Slice") || std::ranges::count_if(inputs, is_bound) == 1;
  Excess passed;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    Excess excess = excess_of(inputs[i]);
    if (!is_bound(inputs[i]) || (is_alone && only_bounds(at, i))) continue;
    if (!only_moves(at) && !filler) refuse_value(excess.low, excess.high);
    if ((at.is("Min") && is_alone) || (at.is("Clip") && i == 2)) excess.high = 0;
    if ((at.is("Max") && is_alone) || (at.is("Clip") && i == 1)) excess.low = 0;
    passed = {std::min(passed.low, excess.low), std::max(passed.high, excess.high)};
  }
  if (passed.low != 0 || passed.high != 0) known_[&at.output().fact()] = passed;
}

void Int32Audit::require_exact(Value value) {
  if (const Excess excess = excess_of(value); excess.low != 0 || excess.high != 0)
    refuse_value(excess.low, excess.high);
}

}  // namespace opgraft::lowering
