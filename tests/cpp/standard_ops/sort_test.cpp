#include "arrays.hpp"

namespace opgraft::op::sort_test {
namespace {

class Sort : public StandardOperator {
 protected:
  static void check(const Array& x, Int axis, bool descending, Int k) {
    SCOPED_TRACE(testing::Message() << to_string(x.tensor.shape) << " axis " << axis << ", k " << k);
    const auto less = [](double a, double b) { return a < b || (std::isnan(b) && !std::isnan(a)); };
    const Int kept = k == 0 ? x.tensor.shape[axis] : std::min(k, x.tensor.shape[axis]);
    Array indices = map_lines(x, axis, kept, [&](const Numbers& line) {
      std::vector<int> order(line.size());
      std::iota(order.begin(), order.end(), 0);
      std::stable_sort(order.begin(), order.end(),
                       [&](int a, int b) { return descending ? less(line[b], line[a]) : less(line[a], line[b]); });
      return Numbers(order.begin(), order.end());
    });
    indices.tensor.type = Type::int32;
    const Array values = tabulate(x.tensor.type, indices.tensor.shape, [&](Index index) {
      index[axis] = at(indices, index);
      return at(x, index);
    });
    const auto sorted = call("Sort", {{"axis", Ints{axis}}, {"descending", Ints{descending}}, {"k", Ints{k}}}, {x});
    EXPECT_TRUE(matches(sorted[0], values, 0));
    EXPECT_TRUE(matches(sorted[1], indices));
  }
};
INSTANTIATE_ON_BOTH_DEVICES(Sort);

TEST_P(Sort, MatchesAStableSort) {
  for (int trial = 0; trial < 150 && !HasFailure(); ++trial) {
    Shape shape = chance.shape(chance.between(1, 3), 5);
    const Int axis = chance.between(0, std::ssize(shape) - 1);
    shape[axis] = chance.extent(70);
    const Array x = chance.multiples(chance.among(number_types), shape, 1, -20, 20);
    const bool descending = chance.one_in(2);
    check(x, axis, descending, chance.one_in(2) ? 0 : chance.between(1, 40));
  }
}

// A GPU sorts tiles of 2048, which hold several short rows, and merges them in pairs.
TEST_P(Sort, AroundTheSizesOfTiles) {
  const std::vector<std::pair<Shape, Int>> cases{{{700, 3}, 0},   {{5, 1024}, 0},     {{3, 1025}, 7}, {{2, 2048}, 0},
                                                 {{2, 2049}, 0},  {{1, 4096, 2}, 1},  {{2, 4097}, 0}, {{1, 6145}, 2048},
                                                 {{2, 9000}, 50}, {{1, 20000}, 4100}, {{1, 18433}, 0}};
  for (const auto& [shape, k] : cases) {
    const bool descending = chance.one_in(2);
    check(chance.multiples(chance.among(real_types), shape, 0.5, -500, 500), 1, descending, k);
    check(chance.multiples(Type::int64, shape, 0x1p29, -0x1p39, 0x1p39), 1, !descending, k);
  }
}

// Of several long rows a GPU first lists the best, by as many digits of value and index as tell them apart.
TEST_P(Sort, FewPlacesOfManyLongRows) {
  check(chance.uniform(Type::float32, {12, 8500}, -9, 9), 1, true, 2100);
  check(chance.multiples(Type::float16, {8200, 12}, 1, -1, 0), 0, false, 1800);
  check(chance.multiples(Type::int64, {12, 8193}, 1, -1, 1), 1, true, 1);
  check(chance.multiples(Type::int32, {12, 8192}, 1, -9000, 9000), 1, true, 5);
}

TEST_P(Sort, RowsThatAreAlreadyInOrder) {
  const Array rising = tabulate(Type::int32, {7000}, [](const Index& i) { return i[0] / 3; });
  for (const bool descending : {false, true}) check(rising, 0, descending, 0);
}

TEST_P(Sort, NanIsGreatestAndZerosAreEqual) {
  for (const bool descending : {false, true}) {
    for (const Type type : real_types) {
      check({{type, {9}}, {0, NAN, -INFINITY, -0.0, INFINITY, -NAN, 1, 0, -0x1p-20}}, 0, descending, 0);
    }
    check(ints({5}, {INT32_MAX, 0, INT32_MIN, -1, INT32_MAX}), 0, descending, 0);
    check({{Type::int64, {4}}, {0x1p62, -0x1p63, -1, -0x1p63}}, 0, descending, 0);
  }
}

}  // namespace
}  // namespace opgraft::op::sort_test
