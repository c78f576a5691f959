// Attributes and tensor declarations as people type them.
#include <algorithm>
#include <cmath>
#include <limits>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "opgraft/edits.hpp"

namespace opgraft {
namespace {

using Pieces = std::vector<std::string_view>;

Pieces pieces_of(std::string_view list) {
  if (trim(list).empty()) return {};
  Pieces pieces = split(list, ',');
  for (std::string_view& piece : pieces) piece = trim(piece);
  return pieces;
}

std::int64_t integer_of(std::string_view text) {
  const auto number = parse_integer(text);
  if (!number) fail("'{}' is not an integer", printable(text));
  return *number;
}

float real_of(std::string_view text) {
  const auto number = parse_real(text);
  if (!number || (std::isfinite(*number) && std::abs(*number) > std::numeric_limits<float>::max())) {
    fail("'{}' is not a float", printable(text));
  }
  return static_cast<float>(*number);
}

template <class Read>
auto list_of(std::string_view text, const Read& read) {
  std::vector<decltype(read(text))> values;
  for (const std::string_view piece : pieces_of(text)) values.push_back(read(piece));
  return values;
}

std::string_view guess_kind(std::string_view text) {
  const Pieces pieces = pieces_of(text);
  const auto all = [&](const auto& parse) {
    return !pieces.empty() && std::ranges::all_of(pieces, [&](auto piece) { return parse(piece).has_value(); });
  };
  if (all(parse_integer)) return pieces.size() == 1 ? "int" : "ints";
  if (all(parse_real)) return pieces.size() == 1 ? "float" : "floats";
  return "string";
}

AttributeValue value_of(std::string_view kind, std::string_view text) {
  if (kind == "int") return integer_of(trim(text));
  if (kind == "float") return real_of(trim(text));
  if (kind == "string") return std::string(text);
  if (kind == "ints") return list_of(text, integer_of);
  if (kind == "floats") return list_of(text, real_of);
  if (kind == "strings") return list_of(text, [](std::string_view piece) { return std::string(piece); });
  if (kind == "tensor") return Constant(load_npy(text));
  fail("the kind '{}' is none of int, float, string, ints, floats, strings and tensor", printable(kind));
}

}  // namespace

Attribute parse_attribute(std::string_view text) {
  const std::size_t equals = text.find('=');
  const std::string_view head = text.substr(0, equals);
  const std::size_t colon = head.find(':');
  const std::string_view name = trim(head.substr(0, colon));
  if (equals == std::string_view::npos || name.empty()) {
    fail("an attribute is written NAME=VALUE or NAME:KIND=VALUE, not '{}'", printable(text));
  }
  const std::string_view value = text.substr(equals + 1);
  try {
    if (colon != std::string_view::npos) return {std::string(name), value_of(trim(head.substr(colon + 1)), value)};
    if (value == "true" || value == "false") return {std::string(name), std::int64_t{value == "true" ? 1 : 0}};
    return {std::string(name), value_of(guess_kind(value), value)};
  } catch (const Error& error) {
    fail("attribute {}: {}", printable(name), error.what());
  }
}

ValueInfo parse_value_info(std::string_view text) {
  const std::size_t equals = text.rfind('=');
  if (equals == std::string_view::npos) return ValueInfo(std::string(text));
  const std::size_t bracket = text.find('[', equals);
  if (equals == 0 || bracket == std::string_view::npos || !text.ends_with(']')) {
    fail("a tensor is written NAME or NAME=TYPE[SHAPE], as in boxes=float32[batch,100,4], not '{}'", printable(text));
  }
  Dimensions shape;
  for (const std::string_view extent : pieces_of(text.substr(bracket + 1, text.size() - bracket - 2))) {
    if (const auto number = parse_integer(extent)) {
      shape.emplace_back(std::max<std::int64_t>(*number, -1));
    } else {
      shape.emplace_back(std::string(extent == "?" ? "" : extent));
    }
  }
  const DataType type = parse_data_type(trim(text.substr(equals + 1, bracket - equals - 1)));
  return {std::string(text.substr(0, equals)), type, std::move(shape)};
}

}  // namespace opgraft
