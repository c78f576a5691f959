#include <gtest/gtest.h>

#include <opgraft/op/number.hpp>

#include <cmath>
#include <limits>

namespace opgraft::kit {
namespace {

template <class T>
T from_bits(unsigned bits) {
  T number{};
  number.bits = static_cast<std::uint16_t>(bits);
  return number;
}

/// Every finite value survives a round trip, and what lies between two goes to the nearer, or on a tie the even one.
template <class T>
void expect_rounding_to_nearest_even(unsigned infinity_bits) {
  for (unsigned bits = 0; bits + 1 < infinity_bits; ++bits) {
    const float low = from_bits<T>(bits);
    const float high = from_bits<T>(bits + 1);
    const float middle = low + ((high - low) / 2);
    ASSERT_EQ(T(low).bits, bits);
    ASSERT_EQ(T(-low).bits, bits | 0x8000U);
    ASSERT_EQ(T(std::nextafter(middle, low)).bits, bits);
    ASSERT_EQ(T(std::nextafter(middle, high)).bits, bits + 1);
    ASSERT_EQ(T(middle).bits, bits + (bits % 2));
  }
  EXPECT_EQ(T(std::numeric_limits<float>::max()).bits, infinity_bits);
  EXPECT_TRUE(std::isinf(static_cast<float>(from_bits<T>(infinity_bits))));
  EXPECT_TRUE(std::isnan(static_cast<float>(T(std::numeric_limits<float>::quiet_NaN()))));
}

TEST(Half, HasTheValuesThatItsBitsDefine) {
  for (unsigned bits = 0; bits < 0x7C00; ++bits) {
    const int exponent = static_cast<int>(bits / 1024);
    const auto mantissa = static_cast<float>(bits % 1024);
    const float expected = exponent == 0 ? std::ldexp(mantissa, -24) : std::ldexp(1024 + mantissa, exponent - 25);
    ASSERT_EQ(static_cast<float>(from_bits<Half>(bits)), expected);
  }
}

TEST(Half, RoundsToNearestEven) {
  expect_rounding_to_nearest_even<Half>(0x7C00);
  EXPECT_EQ(static_cast<float>(Half(65519.F)), 65504.F);
  EXPECT_TRUE(std::isinf(static_cast<float>(Half(65520.F))));
}

TEST(BFloat16, RoundsToNearestEven) {
  expect_rounding_to_nearest_even<BFloat16>(0x7F80);
  EXPECT_EQ(BFloat16(1.F).bits, 0x3F80);
}

TEST(Quantize, ScalesRoundsAndSaturatesInt8Only) {
  EXPECT_EQ(quantize<std::int8_t>(1.25F, 0.5F), 2);
  EXPECT_EQ(quantize<std::int8_t>(1000.F, 0.5F), 127);
  EXPECT_EQ(quantize<std::int8_t>(-1000.F, 0.5F), -128);
  EXPECT_EQ(dequantize(std::int8_t{-3}, 0.5F), -1.5F);
  EXPECT_EQ(quantize<float>(3.F, 0.5F), 3.F);
  EXPECT_EQ(dequantize(7, 0.5F), 7);
}

}  // namespace
}  // namespace opgraft::kit
