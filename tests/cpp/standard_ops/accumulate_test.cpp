#include "arrays.hpp"

namespace opgraft::op::accumulate_test {
namespace {

class Accumulate : public StandardOperator {
 protected:
  void check(Type type, const Shape& shape, Int axis, const std::string& operation) {
    const bool exclusive = chance.one_in(2);
    const bool reverse = chance.one_in(2);
    // Sums and products of these are exact in any order.
    Array x = chance.multiples(type, shape, 1, -3, 3);
    if (operation == "product") {
      for (double& value : x.values) value = (value < 0 ? -1 : 1) * (chance.one_in(1 + (shape[axis] / 2)) ? 2 : 1);
    }
    const Array expected = map_lines(x, axis, shape[axis], [&](Numbers line) {
      if (reverse) std::reverse(line.begin(), line.end());
      const bool multiplies = operation == "product";
      const bool in_logs = operation == "logsumexp";
      double total = multiplies ? 1 : 0;
      for (double& value : line) {
        const double before = total;
        total = multiplies ? total * value : total + (in_logs ? std::exp(value) : value);
        value = exclusive ? before : total;
        if (in_logs) value = std::log(value);
      }
      if (reverse) std::reverse(line.begin(), line.end());
      return line;
    });
    const Attributes attributes{{"axis", Ints{axis}},
                                {"operation", Strings{operation}},
                                {"exclusive", Ints{exclusive}},
                                {"reverse", Ints{reverse}}};
    EXPECT_TRUE(matches(call("Accumulate", attributes, {x})[0], expected))
        << operation << " along " << axis << ", exclusive " << exclusive << ", reverse " << reverse;
  }
};
INSTANTIATE_ON_BOTH_DEVICES(Accumulate);

TEST_P(Accumulate, MatchesAPlainReference) {
  for (int trial = 0; trial < 200 && !HasFailure(); ++trial) {
    const Type type = chance.among(number_types);
    Shape shape = chance.shape(chance.between(1, 3), 9);
    const Int axis = chance.between(0, std::ssize(shape) - 1);
    shape[axis] = chance.extent(chance.one_in(2) ? 20 : 140);
    check(type, shape, axis, chance.word({"sum", "product", is_real(type) ? "logsumexp" : "sum"}));
  }
}

// A thread takes 64 elements of lines that lie side by side, and a warp 1024 of others, unless there are many lines.
TEST_P(Accumulate, AroundTheSizesOfPieces) {
  for (const Shape& shape : {Shape{2, 64, 8}, Shape{2, 65, 8}, Shape{1, 4097, 8}, Shape{3, 1024}, Shape{3, 1025},
                             Shape{1, 2049, 3}, Shape{1, 18000}, Shape{2048, 17}}) {
    for (const Type type : number_types) check(type, shape, 1, "sum");
    check(Type::int64, shape, 1, "product");
    check(Type::float32, shape, 1, "logsumexp");
  }
  check(Type::int32, {1, 3, 65536}, 1, "sum");
  check(Type::int32, {(1024 * 1024) + 5}, 0, "sum");
}

TEST_P(Accumulate, LogSumExpNeitherOverflowsNorMindsInfinities) {
  const Array x = floats({6}, {-INFINITY, -INFINITY, 1000, 1000, INFINITY, INFINITY});
  EXPECT_TRUE(matches(call("Accumulate", {{"operation", Strings{"logsumexp"}}}, {x})[0],
                      floats({6}, {-INFINITY, -INFINITY, 1000, 1000 + std::log(2), INFINITY, INFINITY})));
}

TEST_P(Accumulate, IntegersWrapAndHalvesAddUpInFloat) {
  EXPECT_TRUE(matches(call("Accumulate", {}, {ints({2}, {INT32_MAX, 1})})[0], ints({2}, {INT32_MAX, INT32_MIN})));
  EXPECT_EQ(call("Accumulate", {}, {{{Type::float16, {5}}, {2048, 1, 1, 1, 1}}})[0].values.back(), 2052);
}

}  // namespace
}  // namespace opgraft::op::accumulate_test
