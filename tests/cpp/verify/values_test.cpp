#include "verify/values.hpp"

#include <cmath>

#include "support/support.hpp"

namespace opgraft::verify {
namespace {

Tensor floats(std::vector<float> values) { return {{2, 2}, std::move(values)}; }

TEST(Compare, FloatsAgreeWithinTheToleranceAndNanOnlyWithNan) {
  const Tensor reference = floats({0, 1000, NAN, INFINITY});
  const auto summary = [&](std::vector<float> values) {
    return compare(reference, floats(std::move(values)), {}).summary;
  };
  EXPECT_EQ(summary({0, 1000, NAN, INFINITY}), "equal");
  EXPECT_EQ(summary({0.0005F, 1000.5F, NAN, INFINITY}), "agrees within 0.5");
  EXPECT_EQ(summary({0, 1002, NAN, INFINITY}), "DIFFERS in 1 of 4 values, by up to 2; first at [0,1]: 1002, not 1000");
  EXPECT_TRUE(summary({NAN, 1000, 0, 1e30F}).starts_with("DIFFERS in 3 of 4"));
  EXPECT_EQ(compare(reference, reference.reshaped({4}), {}).summary, "DIFFERS in shape: [4], not [2,2]");
}

TEST(Compare, IntegersMustBeEqualWhateverTheirWidth) {
  const Tensor reference({1}, std::vector<std::int64_t>{1'000'000});
  EXPECT_TRUE(compare(reference, reference.cast(DataType::int32), {}).agrees);
  EXPECT_FALSE(compare(reference, Tensor({1}, std::vector<std::int32_t>{1'000'001}), {}).agrees);
}

}  // namespace
}  // namespace opgraft::verify
