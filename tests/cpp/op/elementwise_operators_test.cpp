#include <cmath>
#include <limits>

#include "harness.hpp"

namespace opgraft::op {
namespace {

using ElementwiseOperators = OnDevice;
INSTANTIATE_ON_BOTH_DEVICES(ElementwiseOperators);

constexpr std::array precisions{std::pair{Type::float32, 1e-6}, std::pair{Type::float16, 1e-3}};

TEST_P(ElementwiseOperators, MyseluIsSiluAndReadsOnlyItsFirstInput) {
  std::mt19937 random(1);
  const Instance myselu(find_operator("MYSELU"), {{"attr1", Strings{"ünïcode"}}, {"attr3", Floats{222}}});
  const Array constant{{Type::float32, {3}}, {3, 2, 1}};
  for (const auto& [type, tolerance] : precisions) {
    Array x = random_array(random, type, {3, 3001}, -20, 20);
    std::ranges::copy(Numbers{0, -200, 200, INFINITY, std::numeric_limits<double>::quiet_NaN()}, x.values.begin());
    Numbers expected;
    for (const double value : x.values) expected.push_back(value / (1 + std::exp(-value)));
    EXPECT_TRUE(all_close(run(myselu, device(), {x, constant, constant})[0].values, expected, tolerance));
    EXPECT_EQ(run(myselu, device(), {{{type, {2, 0}}}})[0].tensor.shape, (Shape{2, 0}));
  }
}

TEST_P(ElementwiseOperators, TestAddKeepsAFractionalAlphaAndTheFirstShape) {
  std::mt19937 random(2);
  const Instance add(find_operator("Test_Add_TRT"), {{"alpha", Floats{2.5F}}});
  for (const auto& [type, tolerance] : precisions) {
    const Array a = random_array(random, type, {3, 3001}, -4, 4);
    const Array b = random_array(random, type, {3001, 3}, -4, 4);
    Numbers expected;
    for (std::size_t i = 0; i < a.values.size(); ++i) expected.push_back(a.values[i] + 2.5 + b.values[i]);
    const Array y = run(add, device(), {a, b})[0];
    EXPECT_EQ(y.tensor.shape, a.tensor.shape);
    EXPECT_TRUE(all_close(y.values, expected, tolerance));
  }
}

TEST(TestAdd, NeitherBroadcastsNorTakesANegativeAlpha) {
  const Operator add = find_operator("Test_Add_TRT");
  EXPECT_TRUE(fails_with([&] { Instance(add, {{"alpha", Floats{-1}}}); }, "'alpha' must be at least 0"));
  EXPECT_TRUE(fails_with([&] { Instance(add, {{"alpha", Floats{1}}}).output_shapes({Shape{2, 3}, Shape{1, 3}}); },
                         "the same rank and size, not [2,3] and [1,3]"));
}

}  // namespace
}  // namespace opgraft::op
