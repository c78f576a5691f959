#include <array>
#include <limits>

#include "harness.hpp"

namespace opgraft::op {
namespace {

Numbers echo(const Attributes& attributes) {
  return run(Instance(find_operator("Echo"), attributes), Device::cpu, {{{Type::float32, {0}}}})[0].values;
}

const opgraft_attribute& declared(std::string_view op, std::string_view name) {
  return *find_operator(op).find_attribute(name);
}

TEST(Attributes, ReachTheKernelWithDefaultsFilledIn) {
  EXPECT_EQ(echo({{"level", Ints{3}}}), (Numbers{0, 3, 4, 4, 5}));
  EXPECT_EQ(echo({{"level", Ints{9}},
                  {"big", Ints{std::int64_t{1} << 40}},
                  {"mode", Strings{"thorough"}},
                  {"sizes", Floats{}},
                  {"gains", Floats{0.5F, 2}}}),
            (Numbers{0x1p40, 9, 8, 50, 200}));
}

TEST(Attributes, AnUndeclaredOneIsRefusedByName) {
  EXPECT_TRUE(
      fails_with([] { echo({{"level", Ints{1}}, {"gain", Ints{1}}}); }, "Echo has no attribute 'gain'; it has"));
  EXPECT_EQ(echo({{"level", Ints{1}}, {"plugin_version", Strings{"1"}}}), echo({{"level", Ints{1}}}));
}

TEST(Attributes, ChangeTypeOnlyWhenNothingIsLost) {
  EXPECT_EQ(echo({{"level", Floats{2}}, {"gains", Ints{3}}}), (Numbers{0, 2, 4, 4, 5, 300}));
  EXPECT_TRUE(
      fails_with([] { echo({{"level", Floats{2.5F}}}); }, "Echo: attribute 'level' must be an integer, not 2.5"));
  EXPECT_TRUE(fails_with([] { echo({{"level", Strings{"2"}}}); }, "'level' must be a number, not text"));
  EXPECT_TRUE(fails_with([] { echo({{"level", Ints{1}}, {"mode", Ints{1}}}); }, "'mode' must be text"));
}

TEST(Attributes, AreRefusedWhenMissingOrOutOfRange) {
  const auto creating = [](std::string_view name, const Attributes& attributes) {
    return [=] { Instance(find_operator(name), attributes); };
  };
  EXPECT_TRUE(fails_with(creating("Echo", {}), "Echo: attribute 'level' is required"));
  EXPECT_TRUE(fails_with(creating("Echo", {{"level", Ints{10}}}), "must be at least 0 and at most 9, not 10"));
  EXPECT_TRUE(fails_with(creating("Counter", {{"start", Ints{std::int64_t{1} << 31}}}), "must be within 32 bits"));
  EXPECT_TRUE(fails_with(creating("Affine", {{"gain", Floats{0}}}), "must be above 0 and at most 100, not 0"));
  EXPECT_TRUE(fails_with(creating("Affine", {{"gain", Floats{std::numeric_limits<float>::quiet_NaN()}}}), "not nan"));
  EXPECT_TRUE(fails_with(creating("Zoom", {{"scale", Ints{2}}}), "'scale' must have 2 values, not 1"));
  EXPECT_TRUE(fails_with(creating("Zoom", {{"scale", Ints{2, 0}}}), "must be at least 1, not 0"));
}

TEST(Attributes, AreValidatedByTheOperator) {
  EXPECT_TRUE(fails_with([] { echo({{"level", Ints{1}}, {"mode", Strings{"broken"}}}); },
                         "Echo: mode broken is no good at level 1"));
  Strings warnings;
  const Instance slow(find_operator("Echo"), {{"level", Ints{1}}, {"mode", Strings{"slow"}}},
                      [&](const std::string& message) { warnings.push_back(message); });
  EXPECT_EQ(warnings, Strings{"Echo: this will take 1.5 times as long"});
}

TEST(Attributes, AreReadFromPluginFields) {
  const opgraft_attribute& sizes = declared("Echo", "sizes");
  const opgraft_attribute& mode = declared("Echo", "mode");
  const std::array<std::int32_t, 2> ints{-1, 7};
  const std::array<std::uint16_t, 1> half{0x3E00};
  const double real = 0.25;
  EXPECT_EQ(read_value(sizes, Type::int32, ints.data(), 2), Value(Ints{-1, 7}));
  EXPECT_EQ(read_value(sizes, Type::none, ints.data(), 2), Value(Ints{-1, 7}));
  EXPECT_EQ(read_value(sizes, Type::float16, half.data(), 1), Value(Floats{1.5F}));
  EXPECT_EQ(read_value(sizes, Type::float64, &real, 1), Value(Floats{0.25F}));
  EXPECT_EQ(read_value(mode, Type::string, "slow\0junk", 9), Value(Strings{"slow"}));
  EXPECT_EQ(read_value(mode, Type::string, "slower", 4), Value(Strings{"slow"}));
  EXPECT_EQ(read_value(mode, Type::string, nullptr, 0), Value(Strings{""}));
  EXPECT_TRUE(fails_with([&] { read_value(sizes, Type::int32, nullptr, 1); }, "'sizes' has no data"));
}

TEST(Attributes, AreReadFromText) {
  EXPECT_EQ(parse_value(declared("Echo", "sizes"), "-1,7"), Value(Ints{-1, 7}));
  EXPECT_EQ(parse_value(declared("Echo", "gains"), "0.1"), Value(Floats{0.1F}));
  EXPECT_EQ(parse_value(declared("Echo", "mode"), "a,b"), Value(Strings{"a,b"}));
  EXPECT_EQ(to_string(Value(Floats{0.1F, 2})), "0.1,2");
  EXPECT_TRUE(fails_with([] { parse_value(declared("Echo", "level"), "1x"); }, "must be an integer, not '1x'"));
}

TEST(Attributes, DescribeThemselves) {
  EXPECT_EQ(describe(declared("Echo", "level")), "level: int, required, at least 0 and at most 9");
  EXPECT_EQ(describe(declared("Echo", "mode")), "mode: string = \"fast\"");
  EXPECT_EQ(describe(declared("Echo", "gains")), "gains: float[] = []");
  EXPECT_EQ(describe(declared("Zoom", "scale")), "scale: int[2] = [2,2], at least 1");
  EXPECT_EQ(describe(declared("Scale", "weights")), "weights: float tensor, required");
}

}  // namespace
}  // namespace opgraft::op
