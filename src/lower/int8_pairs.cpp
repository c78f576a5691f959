#include "lower/int8_pairs.hpp"

#include <algorithm>

#include "lower/driver.hpp"

namespace opgraft::lowering {

bool moves_pair(const Site& at) {
  return (at.is("Cast") && at.output().is_floating()) ||
         at.is_one_of({"Concat", "Flatten", "Identity", "Reshape", "Slice", "Squeeze", "Transpose", "Unsqueeze"});
}

void Int8Pairs::visit(const Site& at) {
  const bool ends_pair = at.is("DequantizeLinear") && at.driver().producer(at[0], "QuantizeLinear") != nullptr;
  if (ends_pair || (are_read_by(at) && moves_pair(at))) held_[&at.output().fact()] = {at.node().op_type};
}

bool Int8Pairs::are_read_by(const Site& at) {
  return !held_.empty() && std::ranges::any_of(at.inputs(), [&](Value input) { return find(input) != nullptr; });
}

Int8Pairs::Held* Int8Pairs::find(Value value) {
  const auto found = value ? held_.find(&value.fact()) : held_.end();
  return found != held_.end() ? &found->second : nullptr;
}

}  // namespace opgraft::lowering
