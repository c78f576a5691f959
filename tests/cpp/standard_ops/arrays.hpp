// What plain references are written with: arrays addressed by an index per axis, and seeded choices.
#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <initializer_list>
#include <numeric>
#include <string>

#include "../op/harness.hpp"

namespace opgraft::op {

using Int = std::int64_t;
using Index = std::vector<Int>;

inline constexpr std::array real_types{Type::float32, Type::float16};
inline constexpr std::array number_types{Type::float32, Type::float16, Type::int32, Type::int64};

inline bool is_real(Type type) { return type == Type::float32 || type == Type::float16; }

inline double tolerance_of(Type type) {
  if (!is_real(type)) return 0;
  return type == Type::float32 ? 1e-5 : 1e-3;
}

inline Int count_of(const Shape& shape) { return std::reduce(shape.begin(), shape.end(), Int{1}, std::multiplies()); }

inline Int offset_of(const Shape& shape, const Index& index) {
  Int offset = 0;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) offset = (offset * shape[axis]) + index[axis];
  return offset;
}

inline double at(const Array& array, const Index& index) {
  return array.values.at(offset_of(array.tensor.shape, index));
}

/// In the order of memory.
inline void for_each_index(const Shape& shape, const std::function<void(const Index&)>& visit) {
  Index index(shape.size());
  for (Int left = count_of(shape); left > 0; --left) {
    visit(index);
    for (Int axis = std::ssize(shape) - 1; axis >= 0; --axis) {
      if (++index[axis] < shape[axis]) break;
      index[axis] = 0;
    }
  }
}

inline Array tabulate(Type type, const Shape& shape, const std::function<double(const Index&)>& element) {
  Array array{{type, shape}};
  for_each_index(shape, [&](const Index& index) { array.values.push_back(element(index)); });
  return array;
}

/// Replaces each line along `axis` with `length` numbers.
inline Array map_lines(const Array& x, Int axis, Int length, const std::function<Numbers(const Numbers&)>& map) {
  const Shape& shape = x.tensor.shape;
  const Int inner = count_of({shape.begin() + axis + 1, shape.end()});
  const Int lines = count_of({shape.begin(), shape.begin() + axis}) * inner;
  Array y{x.tensor, Numbers(lines * length)};
  y.tensor.shape[axis] = length;
  Numbers line(shape[axis]);
  for (Int i = 0; i < lines; ++i) {
    const auto offset = [&](Int place, Int extent) { return (((i / inner * extent) + place) * inner) + (i % inner); };
    for (Int place = 0; place < shape[axis]; ++place) line[place] = x.values[offset(place, shape[axis])];
    const Numbers mapped = map(line);
    for (Int place = 0; place < length; ++place) y.values[offset(place, length)] = mapped.at(place);
  }
  return y;
}

inline testing::AssertionResult matches(const Array& actual, const Array& expected, double tolerance) {
  const auto describe = [](const Array& array) { return to_string(array.tensor.type) + to_string(array.tensor.shape); };
  if (describe(actual) != describe(expected)) {
    return testing::AssertionFailure() << describe(actual) << ", not " << describe(expected);
  }
  return all_close(actual.values, expected.values, tolerance) << " in " << describe(actual);
}

inline testing::AssertionResult matches(const Array& actual, const Array& expected) {
  return matches(actual, expected, tolerance_of(expected.tensor.type));
}

class Chance {
 public:
  Int between(Int low, Int high) { return low + static_cast<Int>(random_() % (high - low + 1)); }
  bool one_in(Int count) { return between(1, count) == 1; }

  template <class List>
  auto among(const List& choices) {
    return *(std::begin(choices) + between(0, std::ssize(choices) - 1));
  }
  std::string word(std::initializer_list<const char*> words) { return among(words); }

  /// Now and then 0.
  Int extent(Int most) { return one_in(25) ? 0 : between(1, most); }

  Shape shape(Int rank, Int most) {
    Shape shape(rank);
    for (Int& each : shape) each = extent(most);
    return shape;
  }

  Array uniform(Type type, const Shape& shape, double low, double high) {
    return random_array(random_, type, shape, low, high);
  }

  /// Multiples of a power of two give ties, and arithmetic that is exact in float and double alike.
  Array multiples(Type type, const Shape& shape, double step, double low, double high) {
    return tabulate(type, shape, [&](const Index&) { return step * between(low / step, high / step); });
  }

  /// Coordinates that no sane model gives.
  Array wild(const Shape& shape) {
    const Numbers choices{0, 1, -1, 2, 0.3, 1e9, -1e9, 3e9, 3e38, -3e38, INFINITY, -INFINITY, NAN};
    return tabulate(Type::float32, shape, [&](const Index&) { return among(choices); });
  }

  /// From either end of `extent`, and now and then beyond it.
  double untrusted_index(Int extent) {
    if (extent > 0 && !one_in(6)) return between(-extent, extent - 1);
    return among(Index{extent, -extent - 1, 1 << 28, -(1 << 28), INT32_MAX, INT32_MIN});
  }

 private:
  std::mt19937 random_{1};
};

class StandardOperator : public OnDevice {
 protected:
  static std::vector<Array> call(std::string_view name, const Attributes& attributes,
                                 const std::vector<Array>& inputs) {
    return run(instance_of(name, attributes), device(), inputs);
  }

  Chance chance;
};

inline Array floats(const Shape& shape, const Numbers& values) { return {{Type::float32, shape}, values}; }
inline Array ints(const Shape& shape, const Numbers& values) { return {{Type::int32, shape}, values}; }

/// Keys' interpolation kernel.
inline double keys(double offset, double a) {
  const double d = std::abs(offset);
  if (d <= 1) return ((a + 2) * d * d * d) - ((a + 3) * d * d) + 1;
  return d < 2 ? (a * d * d * d) - (5 * a * d * d) + (8 * a * d) - (4 * a) : 0;
}

inline double tent(double offset) { return std::max(0.0, 1 - std::abs(offset)); }

}  // namespace opgraft::op
