#include "arrays.hpp"

namespace opgraft::op::dense_test {
namespace {

using Dense = StandardOperator;
INSTANTIATE_ON_BOTH_DEVICES(Dense);

/// Of [batch, heads, rows, columns], where either of the first two may be 1.
Array plain_product(const Array& a, const Array& b) {
  const Shape& left = a.tensor.shape;
  const Shape& right = b.tensor.shape;
  const Shape shape{left[0] == 1 ? right[0] : left[0], left[1] == 1 ? right[1] : left[1], left[2], right[3]};
  return tabulate(a.tensor.type, shape, [&](const Index& i) {
    const Int row = offset_of(left, {i[0] % left[0], i[1] % left[1], i[2], 0});
    const Int column = offset_of(right, {i[0] % right[0], i[1] % right[1], 0, i[3]});
    double sum = 0;
    for (Int k = 0; k < left[3]; ++k) sum += a.values[row + k] * b.values[column + (k * right[3])];
    return sum;
  });
}

TEST_P(Dense, ProductsMatchAPlainReference) {
  for (const Type type : real_types) {
    for (int trial = 0; trial < 30; ++trial) {
      const Int batch = chance.extent(3);
      const auto maybe = [&](Int extent) { return chance.one_in(2) ? 1 : extent; };
      const auto side = [&] { return chance.one_in(2) ? 8 * chance.extent(9) : chance.extent(70); };
      const Int depth = side();
      const Array a = chance.uniform(type, {maybe(batch), maybe(2), side(), depth}, -1, 1);
      const Array b = chance.uniform(type, {maybe(batch), maybe(2), depth, side()}, -1, 1);
      const RunSettings settings{.misalignment = chance.one_in(4) ? 1U : 0U};
      EXPECT_TRUE(matches(run(instance_of("MatrixProduct"), device(), {a, b}, {}, settings)[0], plain_product(a, b)));
    }
  }
}

TEST_P(Dense, ProductsLargeEnoughForTheLargeTiles) {
  for (const Type type : real_types) {
    for (const Int columns : {136, 131}) {
      const Array a = chance.uniform(type, {device() == Device::cuda ? 32 : 1, 1, 130, 40}, -1, 1);
      const Array b = chance.uniform(type, {1, 2, 40, columns}, -1, 1);
      EXPECT_TRUE(matches(call("MatrixProduct", {}, {a, b})[0], plain_product(a, b)));
    }
  }
}

TEST_P(Dense, AProductsReluCutsOffNegativeSums) {
  const Array a = tabulate(Type::float32, {2, 1}, [](const Index& i) { return i[0] == 0 ? -2 : 3; });
  const Array b = tabulate(Type::float32, {1, 1}, [](const Index& /*i*/) { return 2; });
  const Array expected = tabulate(Type::float32, {2, 1}, [](const Index& i) { return i[0] == 0 ? 0 : 6; });
  EXPECT_TRUE(matches(call("MatrixProduct", {{"activation", Strings{"relu"}}}, {a, b})[0], expected));
}

TEST_P(Dense, AProductAddsItsBiasBeforeItsActivation) {
  for (const Type type : real_types) {
    const Array a = chance.uniform(type, {1, 2, 70, 9}, -1, 1);
    const Array b = chance.uniform(type, {1, 1, 9, 75}, -1, 1);
    const Array bias = chance.uniform(type, {75}, -1, 1);
    const Array product = plain_product(a, b);
    const Array expected = tabulate(type, product.tensor.shape, [&](const Index& i) {
      const double sum = at(product, i) + bias.values[i[3]];
      return sum * std::erfc(-sum / std::sqrt(2)) / 2;
    });
    EXPECT_TRUE(matches(call("MatrixProduct", {{"activation", Strings{"gelu"}}}, {a, b, bias})[0], expected));
  }
}

TEST_P(Dense, NormsTakeTheirStatisticsInFloat) {
  for (const Type type : real_types) {
    for (const Int length : {1, 7, 384, 1024, 1025, 5000}) {
      const bool centres = length % 5 != 0;
      // The squares are beyond half precision.
      const Array x = chance.uniform(type, {3, chance.extent(4), length}, -300, 900);
      const Array scale = chance.uniform(type, {length}, -2, 2);
      const Array bias = chance.uniform(type, {length}, -2, 2);
      const Array expected = map_lines(x, 2, length, [&](Numbers row) {
        const double mean = centres ? std::reduce(row.begin(), row.end()) / length : 0;
        for (double& value : row) value -= mean;
        const double deviation =
            std::sqrt((std::inner_product(row.begin(), row.end(), row.begin(), 0.) / length) + 0.5);
        for (Int i = 0; i < length; ++i)
          row[i] = (row[i] / deviation * scale.values[i]) + (centres ? bias.values[i] : 0);
        return row;
      });
      const Attributes attributes{{"epsilon", Floats{0.5}}, {"subtract_mean", Ints{centres ? 1 : 0}}};
      const auto inputs = centres ? std::vector{x, scale, bias} : std::vector{x, scale};
      EXPECT_TRUE(matches(call("NormalizeRows", attributes, inputs)[0], expected));
    }
  }
}

// With one unit, a weight of 1 and Relu, the state is a running sum. The lowering rule's examples try the other cells.
TEST_P(Dense, RecurrenceKeepsToEachLengthInBothDirections) {
  const Array gates = tabulate(Type::float32, {3, 2, 3, 1}, [](const Index& i) { return std::pow(10, i[0]); });
  const Array zeros = floats({2, 3, 1}, Numbers(6));
  const auto outputs = call("Recur", {{"cell", Strings{"relu"}}, {"direction", Strings{"bidirectional"}}},
                            {gates, floats({2, 1, 1}, {1, 1}), zeros, ints({3}, {INT32_MAX, 2, -5}), zeros, zeros});
  EXPECT_EQ(outputs[0].values, (Numbers{1, 1, 0, 111, 11, 0, 11, 11, 0, 110, 10, 0, 111, 0, 0, 100, 0, 0}));
  EXPECT_EQ(outputs[1].values, (Numbers{111, 11, 0, 111, 11, 0}));
}

}  // namespace
}  // namespace opgraft::op::dense_test
