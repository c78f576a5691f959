#include "serve/server/config.hpp"

#include "base/files.hpp"
#include "support/support.hpp"

namespace opgraft::serve {
namespace {

Profile batches(std::int64_t min, std::int64_t max) { return {{"images", {{min, 3}, {max, 3}, {max, 3}}}}; }

Config engine_config() {
  return {.name = "detector",
          .backend = "tensorrt",
          .signature = {.inputs = {{"images", DataType::float16, {-1, 3, -1, -1}}},
                        .outputs = {{"count", DataType::int32, {-1}}, {"classes", DataType::int32, {-1, 300}}},
                        .batch_limit = 16,
                        .limit_reason = "the profiles end at 16",
                        .default_batch = 16,
                        .least_batches = {1, 5}},
          .scheduling = {.instances = 2},
          .placement = Placement::gpu,
          .labelled_output = "classes"};
}

// The Python tests hold the same file to Triton's schema.
TEST(TritonConfig, DescribesAnEngine) {
  EXPECT_EQ(to_pbtxt(engine_config()), read_file(test::source_dir() / "tests/fixtures/engine_config.pbtxt"));
}

TEST(TritonConfig, NeverAsksForMoreThanTheProfilesAllow) {
  Config config = engine_config();
  config.scheduling.max_batch = 17;
  EXPECT_TRUE(test::fails_with([&] { to_pbtxt(config); }, "batches of 17: the profiles end at 16"));
}

TEST(TritonConfig, ListsOnlyTheProfilesThatItsBatchesReach) {
  Config config = engine_config();
  config.scheduling.max_batch = 4;
  EXPECT_NE(to_pbtxt(config).find("  profile: \"0\"\n}"), std::string::npos);
}

TEST(TritonConfig, AnEngineOfUnknownRowsIsBatchedOnlyOnTheUsersWord) {
  Config config = engine_config();
  config.signature.why_rows_may_mix = "nothing was recorded";
  EXPECT_NE(to_pbtxt(config).find("max_batch_size: 0"), std::string::npos);
  config.scheduling.max_batch = 16;
  EXPECT_TRUE(test::fails_with([&] { to_pbtxt(config); }, "nothing was recorded"));
  config.scheduling.independent_rows = true;
  EXPECT_EQ(to_pbtxt(config), to_pbtxt(engine_config()));
}

TEST(TritonConfig, ABatchLimitLeavesNoGap) {
  EXPECT_EQ(batch_limit_of({batches(1, 8)}), 8);
  EXPECT_EQ(batch_limit_of({batches(5, 32), batches(1, 4)}), 32);
  EXPECT_EQ(batch_limit_of({batches(1, 4), batches(8, 8)}), 4);
  EXPECT_EQ(batch_limit_of({batches(2, 8)}), 0);

  Profile uneven = batches(1, 8);
  uneven["sizes"] = {{1, 2}, {1, 2}, {3, 2}};
  EXPECT_EQ(batch_limit_of({uneven}), 3);
  uneven["scalar"] = {};
  EXPECT_EQ(batch_limit_of({uneven}), 0);
}

TEST(TritonConfig, NamesAreSafeInPathsAndUrls) {
  EXPECT_EQ(model_name_for("a/yolo v5.1.onnx", {}), "yolo_v5.1");
  EXPECT_EQ(model_name_for("..onnx", {}), "model");
  EXPECT_TRUE(test::fails_with([] { model_name_for("m.onnx", {.name = "../up"}); }, "cannot name a model"));
}

}  // namespace
}  // namespace opgraft::serve
