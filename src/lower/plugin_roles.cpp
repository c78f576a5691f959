#include "lower/plugin_roles.hpp"

#include <fmt/format.h>

#include "kit/op/shape_input.hpp"
#include "lower/driver.hpp"

namespace opgraft::lowering {
namespace {

Value carrier_for(const op::Operator& op, std::size_t position, Value values) {
  const auto unknown = op::unknown_carrier(op, position, values.has_rank() ? values.dims() : Dims{-1});
  if (!unknown) {
    refuse(fmt::format("the number of values in its input '{}' is not fixed", op.inputs()[position].name),
           "give that input a fixed length");
  }
  const Value list = reshape(values, Ints{std::ssize(*unknown) - 1});
  const Value carrier = zeros(concat({Ints{0}, list}), DataType::int64);
  values.driver().learn(carrier, graph::info_of(carrier.name(), DataType::int64, *unknown));
  return carrier;
}

}  // namespace

std::optional<Values> with_roles_honoured(const Node& node, Driver& driver) {
  const std::optional<op::Operator> op = driver.newest().plugins.find(node);
  if (!op || op->roles().empty()) return std::nullopt;
  const Site at(driver, node, 0);

  Values inputs = at.inputs();
  bool changed = false;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (op->input_role(i) != op::Role::shape || op::is_carrier(inputs[i].fact().info.dims())) continue;
    inputs[i] = carrier_for(*op, i, inputs[i]);
    changed = true;
  }
  const bool is_padded = op->counts_rows() && at.release().major == 8;
  if (!changed && !is_padded) return std::nullopt;

  Node written = node;
  for (std::size_t i = 0; i < inputs.size(); ++i) written.inputs[i] = inputs[i].name();
  Values outputs = driver.keep_plugin(std::move(written));
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (is_padded && op->output_role(i) == op::Role::counted) {
      outputs[i] = slice_between(outputs[i], 0, Ints{0}, reshape(cast(outputs.back(), DataType::int64), Ints{1}));
    }
    driver.learn(outputs[i], at.output(i).fact().info);
  }
  return outputs;
}

}  // namespace opgraft::lowering
