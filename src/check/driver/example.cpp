#include "check/driver/example.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <optional>
#include <random>

#include "base/fail.hpp"
#include "base/text.hpp"

namespace opgraft::check {
namespace {

constexpr std::size_t max_rank = 8;
constexpr std::int64_t max_extent = INT32_MAX;
constexpr std::size_t max_values_shown = 8;
constexpr const char* shape_prefix = "shape:";

template <class T>
std::optional<T> number(std::string_view text) {
  T value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return value;
}

template <class T>
std::optional<std::vector<T>> numbers(std::string_view text) {
  std::vector<T> values;
  for (const std::string_view piece : split(text, ',')) {
    const std::optional<T> value = number<T>(piece);
    if (!value) return std::nullopt;
    values.push_back(*value);
  }
  return values;
}

template <class T>
std::optional<std::pair<T, T>> interval(std::string_view text) {
  const std::size_t dots = text.find("..");
  if (dots == std::string_view::npos) return std::nullopt;
  const std::optional<T> low = number<T>(text.substr(0, dots));
  const std::optional<T> high = number<T>(text.substr(dots + 2));
  if (!low || !high) return std::nullopt;
  return std::pair(*low, *high);
}

bool is_name(std::string_view text) {
  const auto letter = [](char c) { return c == '_' || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); };
  return !text.empty() && letter(text[0]) &&
         std::ranges::all_of(text, [&](char c) { return letter(c) || (c >= '0' && c <= '9'); });
}

std::pair<std::string, std::string_view> assignment(std::string_view text, std::string_view form) {
  const std::size_t equals = text.find('=');
  if (equals == 0 || equals == std::string_view::npos) fail("'{}' is not of the form {}", text, form);
  return {std::string(text.substr(0, equals)), text.substr(equals + 1)};
}

std::string spell(const ExampleInput& input) {
  if (input.is_carrier)
    return shape_prefix + spell(ExampleInput{.extents = {input.extents.begin() + 1, input.extents.end()}});
  std::vector<std::string> extents;
  extents.reserve(input.extents.size());
  for (const Extent& extent : input.extents) {
    extents.push_back(std::visit([](const auto& value) { return fmt::format("{}", value); }, extent));
  }
  std::string text = input.type == DataType::undefined ? "" : opgraft::to_string(input.type) + ":";
  text += extents.empty() ? "scalar" : fmt::format("{}", fmt::join(extents, ","));
  if (input.low != 0 || input.high != 1) text += fmt::format("@{}..{}", input.low, input.high);
  return text;
}

std::string spell(const std::string& text) { return printable(text); }

template <class T>
std::string spell(const std::vector<T>& values) {
  if (values.size() > max_values_shown) return fmt::format("({} values)", values.size());
  return fmt::format("{}", fmt::join(values, ","));
}

template <class Choose>
Point point_of(const Example& example, Choose choose) {
  Point point;
  for (const auto& [name, range] : example.ranges) point[name] = choose(range);
  return point;
}

}  // namespace

void Example::add_input(ExampleInput input, bool is_shape) {
  if (input.extents.size() > max_rank) fail("input '{}' has more than {} dimensions", spell(input), max_rank);
  for (const Extent& extent : input.extents) {
    if (const auto* name = std::get_if<std::string>(&extent)) ranges.try_emplace(*name);
  }
  (is_shape ? shape_inputs : inputs).push_back(std::move(input));
}

void Example::add_input(std::string_view text) {
  ExampleInput input;
  std::string_view shape = text;
  const bool is_shape = text.starts_with(shape_prefix);
  if (const std::size_t colon = shape.find(':'); colon != std::string_view::npos) {
    if (!is_shape) input.type = parse_data_type(shape.substr(0, colon));
    shape.remove_prefix(colon + 1);
  }
  if (const std::size_t at = shape.find('@'); at != std::string_view::npos) {
    const auto values = interval<double>(shape.substr(at + 1));
    if (!values || !std::isfinite(values->second - values->first) || values->first > values->second) {
      fail("input '{}': the values after @ must be LOW..HIGH", text);
    }
    std::tie(input.low, input.high) = *values;
    shape = shape.substr(0, at);
  }
  for (const std::string_view piece : shape == "scalar" ? std::vector<std::string_view>() : split(shape, ',')) {
    const auto extent = number<std::int64_t>(piece);
    if (extent && *extent >= 0 && *extent <= max_extent) {
      input.extents.emplace_back(*extent);
    } else if (is_name(piece)) {
      input.extents.emplace_back(std::string(piece));
    } else {
      fail("input '{}': '{}' is neither an extent nor a name for a dynamic one, as in B,3,224,224", text, piece);
    }
  }
  add_input(std::move(input), is_shape);
}

void Example::set_attribute(std::string_view text) {
  const auto [name, value] = assignment(text, "NAME=VALUE");
  if (auto integers = numbers<std::int32_t>(value)) {
    attributes[name] = std::move(*integers);
  } else if (auto floats = numbers<float>(value)) {
    attributes[name] = std::move(*floats);
  } else {
    attributes[name] = std::string(value);
  }
}

void Example::set_range(std::string_view text) {
  const auto [name, value] = assignment(text, "NAME=LOW..HIGH");
  const auto range = interval<std::int64_t>(value);
  if (!range || range->first < 0 || range->first > range->second || range->second > max_extent) {
    fail("'{}' is not a range of extents such as {}=1..8", text, name);
  }
  if (!ranges.contains(name)) fail("'{}': no input has a dynamic extent named {}", text, name);
  ranges[name] = {range->first, range->second};
}

void Example::carry_shape_inputs(const std::vector<std::size_t>& positions) {
  if (positions.empty() || (inputs.empty() && shape_inputs.empty())) return;
  if (shape_inputs.size() != positions.size() || positions.back() >= inputs.size() + positions.size()) {
    fail("'{}' does not fit an operator that takes the values of a shape, as in shape:H,12, for its input {}",
         to_string(*this), fmt::join(positions, " and "));
  }
  for (std::size_t i = 0; i < positions.size(); ++i) {
    ExampleInput carrier{.type = DataType::int64, .extents = shape_inputs[i].extents, .is_carrier = true};
    if (carrier.extents.size() >= max_rank) fail("a shape input holds at most {} values", max_rank - 1);
    carrier.extents.insert(carrier.extents.begin(), std::int64_t{0});
    inputs.insert(inputs.begin() + static_cast<std::ptrdiff_t>(positions[i]), std::move(carrier));
  }
  shape_inputs.clear();
}

Point Example::smallest() const {
  return point_of(*this, [](ExtentRange range) { return range.low; });
}

Point Example::middle() const {
  return point_of(*this, [](ExtentRange range) { return (range.low + range.high + 1) / 2; });
}

Point Example::largest() const {
  return point_of(*this, [](ExtentRange range) { return range.high; });
}

std::vector<Point> Example::points() const {
  std::vector<Point> result;
  const auto add = [&](const Point& point) {
    if (std::ranges::find(result, point) == result.end()) result.push_back(point);
  };
  add(largest());
  add(smallest());
  add(middle());
  add(point_of(*this, [](ExtentRange range) { return std::max(range.low, range.high - 1); }));
  for (const auto& [name, range] : ranges) {
    Point point = largest();
    point[name] = range.low;
    add(point);
  }
  return result;
}

Example parse_example(std::string_view text) {
  Example example;
  std::vector<std::string_view> assignments;
  for (const std::string_view word : split(text, ' ')) {
    if (word.find('=') != std::string_view::npos) {
      assignments.push_back(word);
    } else if (!word.empty()) {
      example.add_input(word);
    }
  }
  for (const std::string_view word : assignments) {
    if (example.ranges.contains(std::string(word.substr(0, word.find('='))))) {
      example.set_range(word);
    } else {
      example.set_attribute(word);
    }
  }
  return example;
}

std::string to_string(const Example& example) {
  std::vector<std::string> words;
  words.reserve(example.inputs.size() + example.ranges.size() + example.attributes.size());
  for (const ExampleInput& input : example.inputs) words.push_back(spell(input));
  for (const ExampleInput& input : example.shape_inputs) words.push_back(shape_prefix + spell(input));
  for (const auto& [name, range] : example.ranges) {
    words.push_back(fmt::format("{}={}..{}", name, range.low, range.high));
  }
  for (const auto& [name, value] : example.attributes) {
    words.push_back(name + "=" + std::visit([](const auto& values) { return spell(values); }, value));
  }
  return fmt::format("{}", fmt::join(words, " "));
}

std::string to_string(const Point& point) {
  std::string text;
  for (const auto& [name, value] : point) text += fmt::format("{}{}={}", text.empty() ? "" : " ", name, value);
  return text;
}

Dims dims_at(const ExampleInput& input, const Point& point) {
  Dims dims;
  for (const Extent& extent : input.extents) {
    const auto* name = std::get_if<std::string>(&extent);
    dims.push_back(name != nullptr ? point.at(*name) : std::get<std::int64_t>(extent));
  }
  return dims;
}

Tensor make_input(const ExampleInput& input, DataType type, const Point& point, std::uint32_t seed) {
  Dims dims = dims_at(input, point);
  if (!input.constant.empty()) {
    return Tensor::copy_of(input.type, std::move(dims), std::as_bytes(std::span(input.constant))).cast(type);
  }
  std::mt19937 generator(seed);
  std::vector<float> values(element_count(dims));
  // The standard distributions differ between C++ libraries; 24 random bits do not.
  for (float& value : values) {
    value = static_cast<float>(input.low + (input.high - input.low) * std::ldexp(generator() >> 8U, -24));
  }
  return Tensor(std::move(dims), std::move(values)).cast(type);
}

}  // namespace opgraft::check
