#include "check/driver/example.hpp"

#include <algorithm>
#include <random>

#include "check/driver/wire.hpp"
#include "support/support.hpp"

namespace opgraft::check {
namespace {

using test::fails_with;

TEST(CheckExample, ReadsInputsRangesAndAttributes) {
  const Example example = parse_example("N=2..9 B,N,4  int32:scalar@-1..3.5 size=3,4 gain=0.5 mode=max");
  ASSERT_EQ(example.inputs.size(), 2);
  EXPECT_EQ(dims_at(example.inputs[0], example.smallest()), (Dims{1, 2, 4}));
  EXPECT_EQ(dims_at(example.inputs[0], example.largest()), (Dims{4, 9, 4}));
  EXPECT_EQ(example.inputs[1].type, DataType::int32);
  EXPECT_EQ(example.attributes.at("size"), ExampleValue(std::vector{3, 4}));
  EXPECT_EQ(example.attributes.at("gain"), ExampleValue(std::vector{0.5F}));
  EXPECT_EQ(to_string(example), "B,N,4 int32:scalar@-1..3.5 B=1..4 N=2..9 gain=0.5 mode=max size=3,4");
}

TEST(CheckExample, SaysWhatIsWrong) {
  for (const auto& [text, message] : std::map<std::string, std::string>{{"2,-1", "'-1' is neither"},
                                                                        {"2,,3", "'' is neither"},
                                                                        {"real:2", "real"},
                                                                        {"2@1..0", "LOW..HIGH"},
                                                                        {"2@0..inf", "LOW..HIGH"},
                                                                        {"1,1,1,1,1,1,1,1,1", "more than 8"},
                                                                        {"N N=3..2", "not a range"},
                                                                        {"=1", "NAME=VALUE"}}) {
    EXPECT_TRUE(fails_with([&, text = text] { parse_example(text); }, message)) << text;
  }
}

TEST(CheckExample, PointsAreDistinctWithinRangeAndStartWithTheLargest) {
  std::mt19937 generator(1);
  for (int trial = 0; trial < 50; ++trial) {
    Example example = parse_example("A,B C");
    for (auto& [name, range] : example.ranges) {
      range.low = static_cast<std::int64_t>(generator() % 3);
      range.high = range.low + static_cast<std::int64_t>(generator() % 4);
    }
    const std::vector<Point> points = example.points();
    EXPECT_EQ(points[0], example.largest());
    EXPECT_EQ(std::ranges::count(points, example.smallest()), 1);
    for (const Point& point : points) {
      EXPECT_EQ(std::ranges::count(points, point), 1);
      for (const auto& [name, range] : example.ranges) {
        EXPECT_EQ(point.at(name), std::clamp(point.at(name), range.low, range.high));
      }
    }
  }
}

TEST(CheckExample, InputsFollowTheSeedAndFillTheirRange) {
  const ExampleInput input = parse_example("1000@-2..6").inputs[0];
  const auto values = make_input(input, DataType::float32, {}, 1).to_vector<float>();
  EXPECT_EQ(values, make_input(input, DataType::float32, {}, 1).to_vector<float>());
  EXPECT_NE(values, make_input(input, DataType::float32, {}, 2).to_vector<float>());
  EXPECT_NEAR(std::ranges::min(values), -1.95, 0.05);
  EXPECT_NEAR(std::ranges::max(values), 5.95, 0.05);
}

TEST(CheckWire, CarriesAnExampleAndRefusesEveryTruncation) {
  const Example example = parse_example("float16:B,3@1..2 B=2..7 size=3,4 gain=0.5 mode=max");
  const std::string bytes = Wire::encode(example);
  EXPECT_EQ(to_string(Wire::decode<Example>(bytes)), to_string(example));
  for (std::size_t size = 0; size < bytes.size(); ++size) {
    EXPECT_TRUE(fails_with([&] { Wire::decode<Example>(bytes.substr(0, size)); }, "damaged"));
  }
}

}  // namespace
}  // namespace opgraft::check
