// What each generation's adapter tells TensorRT of ports with roles.
#include "tensorrt/abi/aliasing.hpp"
#include "tensorrt_abi/host.hpp"

namespace opgraft::test {
namespace {

template <trt::Major M>
auto plugin_with_roles(std::string_view name_space, std::string_view name) {
  void* library = open_library(role_library());
  trt::symbol::opgraft_run_on_cpu.in(library)();
  if constexpr (M == trt::Major::v8) {
    return own(find_creator<M>(library, name_space, name)->create("", nullptr));
  } else {
    return own(find_creator<M>(library, name_space, name)->create("", nullptr, trt::Phase::build));
  }
}

TEST(Roles, ACountIsASizeTensorFromTensorRt10) {
  Calculator<std::int64_t> wide;
  const std::array inputs{wide.shape({0, 2, 0, 3}, false), wide.shape({4}, false), wide.shape({}, true),
                          wide.shape({5}, true)};
  std::array<trt::PluginV3::Symbolic, 6> outputs{};
  const auto plugin = plugin_with_roles<trt::Major::v10>("roles", "Everything");
  ASSERT_EQ(build_of(*plugin).output_shapes(inputs.data(), 4, nullptr, 0, outputs.data(), 6, wide.builder), 0);
  EXPECT_EQ(wide.size_tensors, std::vector<std::int32_t>{5});
  EXPECT_EQ(outputs[2].extent[0], outputs[4].extent[0]);
  EXPECT_EQ(wide.values(outputs[3]), (Shape{2, 0, 3}));
  EXPECT_EQ(outputs[5].rank, 0);

  Calculator<std::int32_t> narrow;
  const auto rows = narrow.shape({6, 2}, false);
  EXPECT_EQ(
      narrow.values(plugin_with_roles<trt::Major::v8>("acme", "RowsAbove")->output_shape(0, &rows, 1, narrow.builder)),
      (Shape{6, 2}));
  EXPECT_TRUE(narrow.size_tensors.empty());
}

TEST(Roles, ACountedOutputRunsWhateverExtentTensorRtDescribes) {
  const auto plugin = plugin_with_roles<trt::Major::v11>("acme", "RowsAbove");
  for (const std::int64_t described : {-1, 0, 3}) {
    const auto input = desc<std::int64_t>({3, 1});
    const std::array descs{desc<std::int64_t>({described, 1}), desc<std::int64_t>({}, trt::ElementType::int32)};
    const std::array<float, 3> rows{0, 2, 3};
    std::array<float, 3> kept{9, 9, 9};
    std::int32_t count = 9;
    const void* inputs = rows.data();
    const std::array<void*, 2> outputs{kept.data(), &count};
    ASSERT_EQ(runtime_of(*plugin).on_shape_change(&input, 1, descs.data(), 2), 0);
    ASSERT_EQ(runtime_of(*plugin).enqueue(&input, descs.data(), &inputs, outputs.data(), nullptr, nullptr), 0);
    EXPECT_EQ(kept, (std::array<float, 3>{2, 3, 0}));
    EXPECT_EQ(count, 2);
  }
}

TEST(Roles, OnlyAnOperatorThatUpdatesOffersAliasing) {
  const auto plugin = plugin_with_roles<trt::Major::v11>("roles", "Everything");
  ASSERT_EQ(build_of(*plugin).interface_info().major, 2);
  auto& build = static_cast<trt::AliasingBuildV3&>(build_of(*plugin));
  EXPECT_EQ((std::array{build.aliased_input(0), build.aliased_input(1), build.aliased_input(2)}),
            (std::array{1, 3, -1}));
  EXPECT_EQ(build_of(*plugin_with_roles<trt::Major::v11>("acme", "FitTo")).interface_info().major, 1);
  // No TensorRT 10 is loaded that is known to have it.
  EXPECT_EQ(build_of(*plugin_with_roles<trt::Major::v10>("roles", "Everything")).interface_info().major, 1);
}

TEST(Roles, AShapeInputThatWasNotLoweredIsRefusedWithTheNextStep) {
  Calculator<std::int64_t> wide;
  const std::array inputs{wide.shape({1, 1, 4, 4}, true), wide.shape({2}, true)};
  trt::PluginV3::Symbolic output{};
  const auto plugin = plugin_with_roles<trt::Major::v11>("acme", "FitTo");
  for (const int own_shape_inputs : {0, 1}) {
    testing::internal::CaptureStderr();
    EXPECT_NE(build_of(*plugin).output_shapes(inputs.data(), 2 - own_shape_inputs, &inputs[1], own_shape_inputs,
                                              &output, 1, wide.builder),
              0);
    EXPECT_NE(testing::internal::GetCapturedStderr().find("`opgraft lower`"), std::string::npos);
  }
}

TEST(Roles, UnknownExtentsBroadcast) {
  Calculator<std::int32_t> narrow;
  const std::array inputs{narrow.shape({1, 0, 4, 1}, false), narrow.shape({7, 1, 4, 1}, false),
                          narrow.shape({1}, false)};
  EXPECT_EQ(narrow.values(
                plugin_with_roles<trt::Major::v8>("acme", "Blend")->output_shape(0, inputs.data(), 3, narrow.builder)),
            (Shape{7, 0, 4, 1}));
}

}  // namespace
}  // namespace opgraft::test
