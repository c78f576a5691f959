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
  EXPECT_TRUE(fails_with([&] { trt::complete_profiles(wide, {}); }, "--shape x=MIN:OPT:MAX"));
}

TEST(Trtexec, GetsTheLibrariesAndShapes) {
  const std::string command = trtexec_command("my model.engine", {.profiles = parse({"x=1x3:2x3:4x3", "y:0=5"})});
  EXPECT_TRUE(command.starts_with("trtexec '--loadEngine=my model.engine' ")) << command;
  EXPECT_NE(command.find("--plugins=" + (build_dir() / "lib/libopgraft_ops.so").string()), std::string::npos);
  EXPECT_NE(command.find("--shapes=x:2x3,"), std::string::npos) << command;
}

}  // namespace
}  // namespace opgraft::test
