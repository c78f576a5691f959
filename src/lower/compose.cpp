#include "lower/compose.hpp"

#include <algorithm>
#include <numeric>

#include "graph/plugins.hpp"
#include "lower/driver.hpp"

namespace opgraft::lowering {
namespace {

Driver& driver_of(const Values& inputs) {
  const auto given = std::ranges::find_if(inputs, [](Value input) { return static_cast<bool>(input); });
  return (given != inputs.end() ? *given : Value()).driver();
}

}  // namespace

AttributeValue Setting::value() const {
  switch (kind) {
    case Kind::integer: return integer;
    case Kind::real: return real;
    case Kind::text: return std::string(text);
    case Kind::list: return *list;
  }
  return {};
}

Values values_of(Operands operands) {
  Value last;
  for (const Operand& operand : operands) last = operand.value ? operand.value : last;
  Values values;
  for (const Operand& operand : operands) {
    if (operand.is_number) {
      values.push_back(last.driver().constant(Constant::scalar(operand.number).tensor().cast(last.known_type())));
    } else if (operand.list != nullptr) {
      values.push_back(last.driver().constant(Constant::list(*operand.list)));
    } else {
      values.push_back(operand.constant != nullptr ? last.driver().constant(*operand.constant) : operand.value);
    }
  }
  return values;
}

Node make_node(std::string_view op_type, const Values& inputs, Settings settings) {
  Node node(std::string(op_type), {}, {});
  for (const Value input : inputs) node.inputs.push_back(input.name());
  for (const Setting& setting : settings) node.set(setting.name, setting.value());
  return node;
}

Values apply_all(std::string_view op_type, const Values& inputs, Settings settings, std::size_t outputs) {
  return driver_of(inputs).add(make_node(op_type, inputs, settings), outputs);
}

Value apply(std::string_view op_type, Operands inputs, Settings settings) {
  return apply_all(op_type, values_of(inputs), settings, 1).front();
}

Values graft_all(std::string_view name, Operands inputs, Settings settings, std::size_t outputs) {
  const Values values = values_of(inputs);
  Node node = make_node(name, values, settings);
  node.domain = graph::own_domain;
  return driver_of(values).add(std::move(node), outputs);
}

Value graft(std::string_view name, Operands inputs, Settings settings) {
  return graft_all(name, inputs, settings, 1).front();
}

Value graft_broadcasting(std::string_view name, Value left, Value right, Settings settings) {
  const std::int64_t rank = std::max(left.rank(), right.rank());
  const std::int64_t axes = std::max<std::int64_t>(rank, 1);
  const Value result = graft(name, {with_rank(left, axes), with_rank(right, axes)}, settings);
  return rank == 0 ? squeeze(result, {0}) : result;
}

Value operator+(Operand left, Operand right) { return apply("Add", {left, right}); }
Value operator-(Operand left, Operand right) { return apply("Sub", {left, right}); }
Value operator*(Operand left, Operand right) { return apply("Mul", {left, right}); }
Value operator/(Operand left, Operand right) { return apply("Div", {left, right}); }
Value less(Operand left, Operand right) { return apply("Less", {left, right}); }
Value equal(Operand left, Operand right) { return apply("Equal", {left, right}); }
Value where(Value condition, Operand chosen, Operand otherwise) {
  return apply("Where", {condition, chosen, otherwise});
}

Value cast(Value x, DataType type) { return x.type() == type ? x : apply("Cast", {x}, {{"to", type}}); }

Value exact_quotient(Operand dividend, Operand divisor) {
  const Values given = values_of({dividend, divisor});
  return given[0].driver().is_in_body() ? given[0] / given[1] : graft_broadcasting("Divide", given[0], given[1]);
}

Value round_within(Value x, double least, double most) { return apply("Clip", {apply("Round", {x}), least, most}); }

Value shape_of(Value x, std::int64_t begin, std::int64_t end) {
  const Value whole = apply("Shape", {x});
  return begin == 0 && end == INT32_MAX ? whole : slice(whole, 0, begin, end);
}

Value extent_of(Value x, std::int64_t axis) { return gather(shape_of(x), Ints{x.axis(axis)}); }

Value iota(Value count) { return apply("Range", {0., reshape(cast(count, DataType::int64), Ints()), 1.}); }

Value along(Value vector, std::int64_t axis, std::int64_t rank) {
  Ints others = axes_between(0, rank);
  std::erase(others, axis);
  return unsqueeze(vector, others);
}

Value positions(Value x, std::int64_t axis) { return along(iota(extent_of(x, axis)), x.axis(axis), x.rank()); }

Value zeros(Value shape, DataType type) { return expand(shape.driver().constant(Tensor(type, {})), shape); }

Value concat_all(const Values& parts, std::int64_t axis) {
  return parts.size() == 1 ? parts.front() : apply_all("Concat", parts, {{"axis", axis}}, 1).front();
}

Value concat(Operands parts, std::int64_t axis) {
  Values values = values_of(parts);
  const auto is_empty = [&](Value part) { return part.has_rank() && part.extent(axis) == 0; };
  if (!std::ranges::all_of(values, is_empty)) std::erase_if(values, is_empty);
  return concat_all(values, axis);
}

Value reshape(Value x, Operand shape) {
  const Value target = values_of({x, shape}).back();
  if (x.is_static() && target.constant() != nullptr && target.ints() == x.dims()) return x;
  return apply("Reshape", {x, target}, {{"allowzero", 1}});
}

Value unsqueeze(Value x, const Ints& axes) { return axes.empty() ? x : apply("Unsqueeze", {x, axes}); }
Value squeeze(Value x, const Ints& axes) { return axes.empty() ? x : apply("Squeeze", {x, axes}); }
Value with_rank(Value x, std::int64_t rank) { return unsqueeze(x, axes_between(0, rank - x.rank())); }

Value transpose(Value x, const Ints& order) {
  return std::ranges::is_sorted(order) ? x : apply("Transpose", {x}, {{"perm", order}});
}

Value move_axis(Value x, std::int64_t from, std::int64_t to) {
  Ints order = axes_between(0, x.rank());
  std::erase(order, x.axis(from));
  order.insert(order.begin() + x.axis(to), x.axis(from));
  return transpose(x, order);
}

Value expand(Value x, Operand shape) { return apply("Expand", {x, shape}); }

Value slice_between(Value x, std::int64_t axis, Operand begin, Operand end) {
  return apply("Slice", {x, begin, end, Ints{axis}});
}

Value slice(Value x, std::int64_t axis, std::int64_t begin, std::int64_t end) {
  return slice_between(x, axis, Ints{begin}, Ints{end});
}

Value gather(Value x, Operand indices, std::int64_t axis) { return apply("Gather", {x, indices}, {{"axis", axis}}); }

Value true_positions(Value mask) { return squeeze(apply("NonZero", {mask}), {0}); }

Value reduce(std::string_view op_type, Value x, const Ints& axes, bool keep_axes) {
  return axes.empty() ? x : apply(op_type, {x, axes}, {{"keepdims", keep_axes}});
}

Value sum_of_products(Value left, Value right) {
  if (right.rank() == 1) return reduce("ReduceSum", left * right, {-1}, false);
  return reduce("ReduceSum", unsqueeze(left, {-1}) * (left.rank() == 1 ? right : unsqueeze(right, {-3})), {-2}, false);
}

Ints axes_between(std::int64_t begin, std::int64_t end) {
  Ints axes(std::max<std::int64_t>(end - begin, 0));
  std::iota(axes.begin(), axes.end(), begin);
  return axes;
}

}  // namespace opgraft::lowering
