// Attribute values as hosts deliver them, and their checking against an operator's declaration.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "kit/op/tensor.hpp"

namespace opgraft::op {

using Ints = std::vector<std::int64_t>;
using Floats = std::vector<float>;
using Strings = std::vector<std::string>;

/// A scalar is a list of one, and a tensor is its flat elements.
using Value = std::variant<Ints, Floats, Strings>;
using Attributes = std::map<std::string, Value, std::less<>>;

/// Copies a TensorRT plugin field or the raw data of an ONNX tensor. `count` is in elements; for Type::string it is in
/// bytes, of terminated strings laid end to end. Type::none (an untyped field) is read as int32, float32 or text,
/// whichever `attribute` is.
Value read_value(const opgraft_attribute& attribute, Type type, const void* data, std::size_t count);

/// Reads "3", "0.5,2" or "max" as a value of `attribute`.
Value parse_value(const opgraft_attribute& attribute, std::string_view text);

/// `value` in the attribute's own type. Throws if that loses meaning, or if its length or range is wrong.
Value conform(const opgraft_attribute& attribute, Value value);

/// Meaningless for a required attribute.
Value default_value(const opgraft_attribute& attribute);

/// The inverse of parse_value.
std::string to_string(const Value& value);

/// For people: "scale: int = 2, at least 1".
std::string describe(const opgraft_attribute& attribute);

}  // namespace opgraft::op
