#include "arrays.hpp"

namespace opgraft::op::bitwise_test {
namespace {

using Bitwise = StandardOperator;
INSTANTIATE_ON_BOTH_DEVICES(Bitwise);

double reference(const std::string& operation, Int a, Int b) {
  if (operation == "and") return a & b;
  if (operation == "or") return a | b;
  if (operation == "xor") return a ^ b;
  return std::floor(std::ldexp(a, operation == "left" ? b : -b));
}

TEST_P(Bitwise, MatchesAPlainReferenceWhileBroadcasting) {
  for (int trial = 0; trial < 200; ++trial) {
    const Type type = chance.one_in(2) ? Type::int32 : Type::int64;
    const std::string operation = chance.word({"and", "or", "xor", "left", "right"});
    const Shape shape = chance.shape(chance.between(0, 6), 4);
    std::array shapes{shape, shape};
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      if (chance.one_in(2)) shapes[chance.between(0, 1)][axis] = 1;
    }
    const double most = type == Type::int32 ? 0x1p20 : 0x1p40;
    const bool shifts = operation == "left" || operation == "right";
    const Array a = chance.uniform(type, shapes[0], -most, most);
    const Array b = chance.uniform(type, shapes[1], shifts ? 0 : -most, shifts ? 11 : most);
    const auto broadcast = [](const Array& x, Index index) {
      for (std::size_t axis = 0; axis < index.size(); ++axis) index[axis] %= x.tensor.shape[axis];
      return static_cast<Int>(at(x, index));
    };
    const Array expected =
        tabulate(type, shape, [&](const Index& i) { return reference(operation, broadcast(a, i), broadcast(b, i)); });
    ASSERT_TRUE(matches(call("Bitwise", {{"operation", Strings{operation}}}, {a, b})[0], expected))
        << operation << ", trial " << trial;
  }
}

TEST_P(Bitwise, AShiftOutOfRangeMovesEveryBitOut) {
  const std::vector inputs{ints({5}, {5, 5, -5, -5, 3}), ints({5}, {32, -1, 32, INT32_MAX, 31})};
  EXPECT_TRUE(
      matches(call("Bitwise", {{"operation", Strings{"left"}}}, inputs)[0], ints({5}, {0, 0, 0, 0, INT32_MIN})));
  EXPECT_TRUE(matches(call("Bitwise", {{"operation", Strings{"right"}}}, inputs)[0], ints({5}, {0, 0, -1, -1, 0})));
}

TEST(BitwiseShapes, MustBroadcast) {
  EXPECT_TRUE(fails_with([] { instance_of("Bitwise").output_shapes({Shape{2, 3}, Shape{2, 2}}); }, "do not broadcast"));
  EXPECT_TRUE(fails_with([] { instance_of("Bitwise").output_shapes({Shape{2, 3}, Shape{3}}); }, "one rank"));
}

}  // namespace
}  // namespace opgraft::op::bitwise_test
