// What rules write their replacements with. Each call adds a node in ONNX's newest spelling, which is folded if it is
// constant and otherwise lowered in its turn, so a rule need not know which release it writes for.
#pragma once

#include <concepts>
#include <initializer_list>
#include <string_view>

#include "lower/value.hpp"

namespace opgraft::lowering {

/// An input of a new node. It borrows a list or a constant, so it lives for one call only.
struct Operand {
  // NOLINTBEGIN(*-explicit-*): inputs are written {x, 0.5, Ints{1}}
  Operand(Value given) : value(given) {}
  /// A scalar, of the type of the node's last tensor.
  Operand(double given) : number(given), is_number(true) {}
  Operand(const Ints& given) : list(&given) {}
  Operand(const Constant& given) : constant(&given) {}
  // NOLINTEND(*-explicit-*)

  Value value;
  double number = 0;
  bool is_number = false;
  const Ints* list = nullptr;
  const Constant* constant = nullptr;
};
using Operands = std::initializer_list<Operand>;

/// An attribute of a new node, which borrows likewise.
struct Setting {
  template <std::integral T>
  Setting(const char* key, T value) : name(key), integer(static_cast<std::int64_t>(value)) {}
  Setting(const char* key, DataType value) : Setting(key, static_cast<std::int64_t>(value)) {}
  Setting(const char* key, float value) : name(key), kind(Kind::real), real(value) {}
  Setting(const char* key, std::string_view value) : name(key), kind(Kind::text), text(value) {}
  Setting(const char* key, const Ints& value) : name(key), kind(Kind::list), list(&value) {}

  AttributeValue value() const;

  enum class Kind : std::uint8_t { integer, real, text, list };
  const char* name;
  Kind kind = Kind::integer;
  std::int64_t integer = 0;
  float real = 0;
  std::string_view text;
  const Ints* list = nullptr;
};
using Settings = std::initializer_list<Setting>;

/// At least one operand is a Value.
Values values_of(Operands operands);
/// Without outputs yet.
Node make_node(std::string_view op_type, const Values& inputs, Settings settings = {});

Value apply(std::string_view op_type, Operands inputs, Settings settings = {});
Values apply_all(std::string_view op_type, const Values& inputs, Settings settings, std::size_t outputs);
/// One of the built-in operators.
Value graft(std::string_view name, Operands inputs, Settings settings = {});
/// One that broadcasts two inputs, which it needs with one rank, and with an axis at least.
Value graft_broadcasting(std::string_view name, Value left, Value right, Settings settings = {});
Values graft_all(std::string_view name, Operands inputs, Settings settings, std::size_t outputs);

Value operator+(Operand left, Operand right);
Value operator-(Operand left, Operand right);
Value operator*(Operand left, Operand right);
Value operator/(Operand left, Operand right);
Value less(Operand left, Operand right);
Value equal(Operand left, Operand right);
Value where(Value condition, Operand chosen, Operand otherwise);
Value cast(Value x, DataType type);
/// Of float32 values, correctly rounded, except in a subgraph.
Value exact_quotient(Operand dividend, Operand divisor);
/// To the nearest even whole number, and then into [least, most].
Value round_within(Value x, double least, double most);

/// The extents from `begin` up to `end`, as an int64 vector.
Value shape_of(Value x, std::int64_t begin = 0, std::int64_t end = INT32_MAX);
/// One extent, as a vector of one element.
Value extent_of(Value x, std::int64_t axis);
/// 0, 1, ... in int64, up to a count that has one element.
Value iota(Value count);
/// A vector, shaped to broadcast along `axis` of a tensor with `rank` axes.
Value along(Value vector, std::int64_t axis, std::int64_t rank);
/// Each element's position on an axis of `x`, shaped to broadcast with it.
Value positions(Value x, std::int64_t axis);
/// A tensor of zeros.
Value zeros(Value shape, DataType type);

Value concat(Operands parts, std::int64_t axis = 0);
Value concat_all(const Values& parts, std::int64_t axis = 0);
/// A 0 in `shape` is an extent of 0.
Value reshape(Value x, Operand shape);
Value unsqueeze(Value x, const Ints& axes);
Value squeeze(Value x, const Ints& axes);
/// With leading axes of extent 1.
Value with_rank(Value x, std::int64_t rank);
Value transpose(Value x, const Ints& order);
Value move_axis(Value x, std::int64_t from, std::int64_t to);
Value expand(Value x, Operand shape);
/// The bounds are vectors of one element.
Value slice_between(Value x, std::int64_t axis, Operand begin, Operand end);
Value slice(Value x, std::int64_t axis, std::int64_t begin, std::int64_t end = INT32_MAX);
Value gather(Value x, Operand indices, std::int64_t axis = 0);
/// The positions of a vector's true elements.
Value true_positions(Value mask);
/// Over no axes, it is `x` itself.
Value reduce(std::string_view op_type, Value x, const Ints& axes, bool keep_axes = true);

/// MatMul, in elementwise products and a reduction.
Value sum_of_products(Value left, Value right);

/// begin, begin + 1, ... up to `end`.
Ints axes_between(std::int64_t begin, std::int64_t end);

}  // namespace opgraft::lowering
