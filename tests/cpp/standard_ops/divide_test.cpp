#include "arrays.hpp"

namespace opgraft::op::divide_test {
namespace {

using Divide = StandardOperator;
INSTANTIATE_ON_BOTH_DEVICES(Divide);

TEST_P(Divide, GivesEachMultipleItsWholeNumber) {
  const Shape shape{9, 500};
  const auto divisor = [](const Index& i) { return static_cast<double>(i[1] + 1); };
  const auto quotient = [](const Index& i) { return static_cast<double>(i[0] - 4); };
  const Array a = tabulate(Type::float32, shape, [&](const Index& i) { return quotient(i) * divisor(i); });
  const Array b = tabulate(Type::float32, {1, 500}, divisor);
  EXPECT_TRUE(matches(call("Divide", {}, {a, b})[0], tabulate(Type::float32, shape, quotient), 0));
}

}  // namespace
}  // namespace opgraft::op::divide_test
