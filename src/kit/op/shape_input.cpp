#include "kit/op/shape_input.hpp"

#include "kit/op/refuse.hpp"

namespace opgraft::op {
namespace {

template <class... Parts>
[[noreturn]] void refuse_shape_input(const Operator& op, std::size_t position, const Parts&... parts) {
  refuse(op.name(), ": input '", op.inputs()[position].name, "' decides a shape, so ", parts...);
}

void require_value_count(const Operator& op, std::size_t position, std::int64_t count) {
  const int declared = op.inputs()[position].rank;
  if (declared == OPGRAFT_ANY_RANK ? count > 0 && count < OPGRAFT_MAX_RANK : count == declared) return;
  refuse_shape_input(op, position, "it must hold ", declared == OPGRAFT_ANY_RANK ? "1 to 7" : std::to_string(declared),
                     declared == 1 ? " value, not " : " values, not ", count);
}

}  // namespace

Shape carrier_of(const Operator& op, std::size_t position, std::span<const std::int64_t> values) {
  require_value_count(op, position, std::ssize(values));
  Shape carrier{0};
  for (const std::int64_t value : values) {
    if (value < 0) refuse_shape_input(op, position, "it cannot hold ", value);
    carrier.push_back(value);
  }
  return carrier;
}

std::optional<Shape> unknown_carrier(const Operator& op, std::size_t position, const Shape& shape) {
  if (shape.size() > 1) refuse_shape_input(op, position, "it must be a list, not ", to_string(shape));
  const std::int64_t count = shape.empty() ? 1 : shape[0] < 0 ? op.inputs()[position].rank : shape[0];
  if (count < 0) return std::nullopt;
  require_value_count(op, position, count);
  Shape carrier{0};
  carrier.resize(count + 1, -1);
  return carrier;
}

Shape carried_values(const Operator& op, std::size_t position, const Shape& carrier) {
  if (!is_carrier(carrier)) {
    refuse_shape_input(op, position, "TensorRT needs the model as `opgraft lower` or `opgraft build` rewrites it");
  }
  require_value_count(op, position, std::ssize(carrier) - 1);
  return {carrier.begin() + 1, carrier.end()};
}

void carry_shape_inputs(const Operator& op, std::span<Tensor> inputs) {
  for (std::size_t position = 0; position < inputs.size(); ++position) {
    Tensor& input = inputs[position];
    if (op.input_role(position) != Role::shape || input.type == Type::none || is_carrier(input.shape)) continue;
    if (input.type != Type::int64) refuse_shape_input(op, position, "it must be int64, not ", to_string(input.type));
    const std::size_t count = unknown_carrier(op, position, input.shape).value().size() - 1;
    input = {Type::int64, carrier_of(op, position, {static_cast<const std::int64_t*>(input.data), count})};
  }
}

}  // namespace opgraft::op
