#include "runtime/tensorrt/narrowing.hpp"

#include <limits>

#include "tensorrt/models.hpp"

namespace opgraft::test {
namespace {

TEST(Narrowing, TakesInt64ThatFits) {
  const TensorInfo ids{"ids", DataType::int32, {2}};
  const Tensor narrowed = trt::as_input(ids, Tensor({2}, Ints{-2147483648, 2147483647}));
  EXPECT_EQ(narrowed.type(), DataType::int32);
  EXPECT_EQ(narrowed.to_vector<std::int64_t>(), (Ints{-2147483648, 2147483647}));
  EXPECT_TRUE(fails_with([&] { trt::as_input(ids, Tensor({2}, Ints{0, 2147483648})); }, "'ids' holds 2147483648"));
  EXPECT_TRUE(fails_with([&] { trt::as_input(ids, Tensor({2}, Ints{-2147483649, 0})); }, "'ids' holds -2147483649"));
}

TEST(Narrowing, TakesFloat64ThatFits) {
  const TensorInfo x{"x", DataType::float32, {2}};
  const Tensor narrowed = trt::as_input(x, Tensor({2}, std::vector{0.1, -std::numeric_limits<double>::infinity()}));
  EXPECT_EQ(narrowed.type(), DataType::float32);
  EXPECT_EQ(narrowed.to_vector<float>(), (Floats{0.1F, -std::numeric_limits<float>::infinity()}));
  EXPECT_TRUE(fails_with([&] { trt::as_input(x, Tensor({2}, std::vector{0.0, -1e39})); }, "'x' holds -1e+39"));
  EXPECT_TRUE(fails_with([&] { trt::as_input(x, Tensor({2}, Ints{0, 1})); }, "is int64, but the engine takes float32"));
}

}  // namespace
}  // namespace opgraft::test
