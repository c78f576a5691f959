#include "runtime/tensorrt/profiles.hpp"

#include "support/support.hpp"

namespace opgraft::test {
namespace {

const std::vector<ValueInfo> inputs{ValueInfo("image", DataType::float32, {"batch", 3, 8}),
                                    ValueInfo("fixed", DataType::float32, {2})};

std::vector<Profile> parse(const Strings& specifications) { return parse_profiles(specifications); }

TEST(Profiles, AreReadFromText) {
  const std::vector<Profile> expected{{{"a=b:0", {{1, 3}, {2, 3}, {4, 3}}}, {"c", {{5}, {5}, {5}}}},
                                      {{"c", {{0}, {6}, {7}}}}};
  EXPECT_EQ(parse({"a=b:0=1x3:2x3:4x3", "c=5", "c=0:6:7"}), expected);
}

TEST(Profiles, BadTextIsQuoted) {
  for (const std::string text : {"x", "=1", "x=1:2", "x=", "x=1xx2", "x=-1", "x=1,3", "x=99999999999999999999"}) {
    EXPECT_TRUE(fails_with([&] { parse({text}); }, "'" + text + "'"));
  }
}

TEST(Profiles, ADynamicBatchHasADefault) {
  const std::vector<Profile> expected{{{"image", {{1, 3, 8}, {4, 3, 8}, {8, 3, 8}}}}};
  EXPECT_EQ(trt::complete_profiles(inputs, {}), expected);
  EXPECT_EQ(trt::complete_profiles(inputs, parse({"fixed=2"})), expected);
  EXPECT_EQ(trt::complete_profiles(std::span(inputs).last(1), {}), std::vector<Profile>(1));
}

TEST(Profiles, AreCheckedAgainstTheModel) {
  const auto refused = [](const std::string& text, std::string_view why) {
    return fails_with([&] { trt::complete_profiles(inputs, parse({text})); }, why);
  };
  EXPECT_TRUE(refused("images=1x3x8", "no input 'images'; it has image, fixed"));
  EXPECT_TRUE(refused("image=1x3", "[batch,3,8], which 1x3 does not fit"));
  EXPECT_TRUE(refused("image=1x3x8:1x3x8:1x3x9", "1x3x9 does not fit"));
  EXPECT_TRUE(refused("fixed=4", "set-batch"));
  EXPECT_TRUE(refused("image=4x3x8:2x3x8:8x3x8", "axis 0 has 4, 2, 8"));

  const std::vector wide{ValueInfo("x", DataType::float32, {1, "width"})};
  EXPECT_TRUE(fails_with([&] { trt::complete_profiles(wide, {}); }, "`profiles` x=MIN:OPT:MAX"));
}

const std::vector<ValueInfo> deciding{ValueInfo("size", DataType::int64, {2}),
                                      ValueInfo("k", DataType::int32, Dimensions{})};

ValueRanges values(const Strings& specifications) { return parse_value_ranges(specifications); }

TEST(ValueRanges, AreReadFromText) {
  const ValueRanges expected{{"size", {{-1, 2}, {-1, 4}, {-1, 8}}}, {"k", {{3}, {3}, {3}}}};
  EXPECT_EQ(values({"size=-1x2:-1x4:-1x8", "k=3"}), expected);
  EXPECT_TRUE(fails_with([] { values({"k=1.5"}); }, "'k=1.5' is not a list of integers"));
  EXPECT_TRUE(fails_with([] { values({"k=1", "k=2"}); }, "'k' are given twice"));
}

TEST(ValueRanges, AreCheckedAgainstTheModel) {
  const auto refused = [](const std::string& text, std::string_view why) {
    return fails_with([&] { trt::check_value_ranges(deciding, values({text})); }, why);
  };
  EXPECT_TRUE(refused("sizes=1x2", "no input 'sizes'"));
  EXPECT_TRUE(refused("size=1x2:1x2:1x2x3", "holds 2 values, but 1x2x3 lists 3"));
  EXPECT_TRUE(refused("size=1x2:1x-2:1x2", "element 1 has 2, -2, 2"));
}

TEST(ValueRanges, ComeFromTheOptionsOrElseTheSamples) {
  const Tensors samples{
      {"size", Tensor({2}, Ints{-1, 6})}, {"k", Tensor(Dims(), Ints{5})}, {"x", Tensor({1}, Floats{1})}};
  EXPECT_EQ(
      trt::complete_value_ranges(deciding, {.value_ranges = values({"k=1:2:9", "x=1"}), .sample_inputs = samples}),
      values({"size=-1x6", "k=1:2:9"}));
  EXPECT_TRUE(fails_with([] { trt::complete_value_ranges(deciding, {}); },
                         "`value_ranges` size=MIN:OPT:MAX `value_ranges` k=MIN:OPT:MAX"));
  const std::vector scales{ValueInfo("x", DataType::float32, {1})};
  EXPECT_TRUE(fails_with([&] { trt::complete_value_ranges(scales, {.sample_inputs = samples}); }, "not for float32"));
}

TEST(Trtexec, GetsTheLibrariesAndShapes) {
  const std::string command = trtexec_command("my model.engine", {.profiles = parse({"x=1x3:2x3:4x3", "y:0=5"})});
  EXPECT_TRUE(command.starts_with("trtexec '--loadEngine=my model.engine' ")) << command;
  EXPECT_NE(command.find("--plugins=" + (build_dir() / "lib/libopgraft_ops.so").string()), std::string::npos);
  EXPECT_NE(command.find("--shapes=x:2x3,"), std::string::npos) << command;
}

}  // namespace
}  // namespace opgraft::test
