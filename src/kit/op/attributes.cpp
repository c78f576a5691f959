#include "kit/op/attributes.hpp"

#include <opgraft/op/number.hpp>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstring>
#include <limits>

#include "kit/op/refuse.hpp"

namespace opgraft::op {
namespace {

using kit::detail::text;

template <class... Parts>
[[noreturn]] void refuse_value(const opgraft_attribute& attribute, const Parts&... parts) {
  refuse("attribute '", attribute.name, "' ", parts...);
}

/// Hosts promise no alignment, so elements are copied as bytes.
template <class Stored, class List>
List copy_elements(const void* data, std::size_t count) {
  List list(count);
  for (std::size_t i = 0; i < count; ++i) {
    Stored element;
    std::memcpy(&element, static_cast<const std::byte*>(data) + (i * sizeof(Stored)), sizeof(Stored));
    list[i] = static_cast<typename List::value_type>(element);  // NOLINT(bugprone-signed-char-misuse): a number.
  }
  return list;
}

Strings split(std::string_view joined, char separator) {
  Strings parts;
  while (!joined.empty()) {
    const std::size_t end = std::min(joined.find(separator), joined.size());
    parts.emplace_back(joined.substr(0, end));
    joined.remove_prefix(std::min(end + 1, joined.size()));
  }
  return parts;
}

template <class List>
List parse_numbers(const opgraft_attribute& attribute, std::string_view joined, const char* expected) {
  List list;
  for (const std::string& part : split(joined, ',')) {
    const char* end = part.data() + part.size();
    const auto [rest, error] = std::from_chars(part.data(), end, list.emplace_back());
    if (error != std::errc() || rest != end) refuse_value(attribute, "must be ", expected, ", not '", part, "'");
  }
  return list;
}

/// The bounds that the author chose, without those that only keep a value inside an int.
std::string range_text(const opgraft_attribute& attribute) {
  std::vector<std::string> bounds;
  if (attribute.min == std::numeric_limits<float>::denorm_min()) {
    bounds.emplace_back("above 0");
  } else if (attribute.min > INT32_MIN) {
    bounds.push_back("at least " + text(attribute.min));
  }
  if (attribute.max < INT32_MAX) bounds.push_back("at most " + text(attribute.max));
  return join(bounds, " and ", std::identity());
}

template <class Number>
void check_range(const opgraft_attribute& attribute, const std::vector<Number>& numbers) {
  if (std::isinf(attribute.min) && std::isinf(attribute.max)) return;
  // A float is compared as a float, so that 0.1F meets a bound of 0.1.
  using Compared = std::conditional_t<std::is_integral_v<Number>, double, float>;
  for (const Number number : numbers) {
    const auto value = static_cast<Compared>(number);
    if (value >= static_cast<Compared>(attribute.min) && value <= static_cast<Compared>(attribute.max)) continue;
    const bool beyond_int = std::is_integral_v<Number> && (value < INT32_MIN || value > INT32_MAX);
    refuse_value(attribute, "must be ", beyond_int ? "within 32 bits" : range_text(attribute), ", not ", number);
  }
}

Ints to_ints(const opgraft_attribute& attribute, Value value) {
  if (auto* ints = std::get_if<Ints>(&value)) return std::move(*ints);
  Ints ints;
  for (const float number : std::get<Floats>(value)) {
    const bool whole = number == std::trunc(number) && std::abs(number) < 0x1p63F;
    if (!whole) refuse_value(attribute, "must be an integer, not ", number);
    ints.push_back(static_cast<std::int64_t>(number));
  }
  return ints;
}

Floats to_floats(Value value) {
  if (const auto* ints = std::get_if<Ints>(&value)) return Floats(ints->begin(), ints->end());
  return std::get<Floats>(std::move(value));
}

std::size_t length_of(const Value& value) {
  return std::visit([](const auto& list) { return list.size(); }, value);
}

}  // namespace

Value read_value(const opgraft_attribute& attribute, Type type, const void* data, std::size_t count) {
  if (data == nullptr && count > 0) refuse_value(attribute, "has no data");
  if (type == Type::none) type = attribute.type == OPGRAFT_TYPE_INT64 ? Type::int32 : Type{attribute.type};
  switch (type) {
    case Type::float32: return copy_elements<float, Floats>(data, count);
    case Type::float64: return copy_elements<double, Floats>(data, count);
    case Type::float16: return copy_elements<kit::Half, Floats>(data, count);
    case Type::bfloat16: return copy_elements<kit::BFloat16, Floats>(data, count);
    case Type::boolean:
    case Type::uint8: return copy_elements<std::uint8_t, Ints>(data, count);
    case Type::int8: return copy_elements<std::int8_t, Ints>(data, count);
    case Type::int16: return copy_elements<std::int16_t, Ints>(data, count);
    case Type::int32: return copy_elements<std::int32_t, Ints>(data, count);
    case Type::int64: return copy_elements<std::int64_t, Ints>(data, count);
    case Type::string: {
      Strings strings = split({static_cast<const char*>(data), count}, '\0');
      // One string ends at its first terminator: scripts pass padded buffers.
      if (attribute.kind == OPGRAFT_ATTRIBUTE_SCALAR) strings.resize(1);
      return strings;
    }
    default: refuse_value(attribute, "cannot be read from ", to_string(type));
  }
}

Value parse_value(const opgraft_attribute& attribute, std::string_view text) {
  if (attribute.type == OPGRAFT_TYPE_INT64) return parse_numbers<Ints>(attribute, text, "an integer");
  if (attribute.type == OPGRAFT_TYPE_FLOAT32) return parse_numbers<Floats>(attribute, text, "a number");
  return attribute.kind == OPGRAFT_ATTRIBUTE_SCALAR ? Strings{std::string(text)} : split(text, ',');
}

Value conform(const opgraft_attribute& attribute, Value value) {
  const std::size_t length = length_of(value);
  if (attribute.length >= 0 && length != static_cast<std::size_t>(attribute.length)) {
    refuse_value(attribute, "must have ", attribute.length, attribute.length == 1 ? " value" : " values", ", not ",
                 length);
  }
  const bool wants_text = attribute.type == OPGRAFT_TYPE_STRING;
  if (length == 0) {  // An empty list has no type in some hosts.
    value = wants_text ? Value(Strings()) : Value(Ints());
  } else if (wants_text != std::holds_alternative<Strings>(value)) {
    refuse_value(attribute, wants_text ? "must be text, not a number" : "must be a number, not text");
  }

  if (wants_text) {
    for (const std::string& string : std::get<Strings>(value)) {
      if (string.find('\0') != std::string::npos) refuse_value(attribute, "must not hold a zero byte");
    }
  } else if (attribute.type == OPGRAFT_TYPE_INT64) {
    value = to_ints(attribute, std::move(value));
    check_range(attribute, std::get<Ints>(value));
  } else {
    value = to_floats(std::move(value));
    check_range(attribute, std::get<Floats>(value));
  }
  return value;
}

Value default_value(const opgraft_attribute& attribute) {
  const auto [data, count] = attribute.default_value;
  if (attribute.type != OPGRAFT_TYPE_STRING) return read_value(attribute, Type{attribute.type}, data, count);
  const auto* strings = static_cast<const char* const*>(data);
  return Strings(strings, strings + count);
}

std::string to_string(const Value& value) {
  return std::visit([](const auto& list) { return join(list, ",", [](const auto& item) { return text(item); }); },
                    value);
}

std::string describe(const opgraft_attribute& attribute) {
  const bool is_text = attribute.type == OPGRAFT_TYPE_STRING;
  const char* number = attribute.type == OPGRAFT_TYPE_INT64 ? "int" : "float";
  std::string line = text(attribute.name) + ": " + (is_text ? "string" : number);
  if (attribute.kind == OPGRAFT_ATTRIBUTE_TENSOR) line += " tensor";
  if (attribute.kind == OPGRAFT_ATTRIBUTE_LIST)
    line += attribute.length < 0 ? "[]" : "[" + text(attribute.length) + "]";

  if (attribute.required != 0) {
    line += ", required";
  } else if (const std::string value = to_string(default_value(attribute));
             attribute.kind != OPGRAFT_ATTRIBUTE_SCALAR) {
    line += " = [" + value + "]";
  } else {
    line += is_text ? " = \"" + value + "\"" : " = " + value;
  }
  const std::string range = range_text(attribute);
  return range.empty() ? line : line + ", " + range;
}

}  // namespace opgraft::op
