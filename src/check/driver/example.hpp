// One way to call a plugin: its attributes and the shapes of its inputs. Flags and operators spell it alike:
//   "B,N,4 float16:B,N,3@-1..1 N=1..300 score_threshold=0.25"
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <tuple>
#include <variant>
#include <vector>
#include "opgraft/tensor.hpp"

namespace opgraft::check {

/// A number, or the name of a dynamic extent that inputs may share.
using Extent = std::variant<std::int64_t, std::string>;

struct ExampleInput {
  /// Undefined leaves the choice to the plugin.
  DataType type = DataType::undefined;
  std::vector<Extent> extents;
  /// Random values are drawn from [low, high).
  double low = 0;
  double high = 1;
  /// A model's constant, whose elements are used instead.
  std::string constant;
  /// Whether it is the carrier of an opgraft operator's shape input: empty, with the values as its further extents.
  bool is_carrier = false;

  auto members() { return std::tie(type, extents, low, high, constant, is_carrier); }
};

/// The three kinds that TensorRT's ONNX parser hands to a plugin.
using ExampleValue = std::variant<std::vector<std::int32_t>, std::vector<float>, std::string>;

struct ExtentRange {
  std::int64_t low = 1;
  std::int64_t high = 4;
};

/// A value for each dynamic extent.
using Point = std::map<std::string, std::int64_t>;

struct Example {
  std::vector<ExampleInput> inputs;
  /// A V3 plugin's inputs whose values decide a shape. Their `extents` are those values.
  std::vector<ExampleInput> shape_inputs;
  std::map<std::string, ExampleValue> attributes;
  /// Has an entry for each name in either.
  std::map<std::string, ExtentRange> ranges;

  void add_input(ExampleInput input, bool is_shape = false);
  void add_input(std::string_view text);
  /// A value with a point or an exponent is a float, a bare number an integer, and anything else text.
  void set_attribute(std::string_view text);
  void set_range(std::string_view text);
  /// Moves the shape inputs among the others, as carriers at these positions.
  void carry_shape_inputs(const std::vector<std::size_t>& positions);

  Point smallest() const;
  Point middle() const;
  Point largest() const;
  /// The largest point first, then smaller ones, among them each extent at an end of its range on its own.
  std::vector<Point> points() const;

  auto members() { return std::tie(inputs, shape_inputs, attributes, ranges); }
};

Example parse_example(std::string_view text);
std::string to_string(const Example& example);
/// Such as "B=2 N=300".
std::string to_string(const Point& point);

Dims dims_at(const ExampleInput& input, const Point& point);
/// The same seed gives the same values, rounded to `type`.
Tensor make_input(const ExampleInput& input, DataType type, const Point& point, std::uint32_t seed);

}  // namespace opgraft::check
