// What the adapters add to an operator. `opgraft check` takes them through TensorRT's whole call order.
#include <random>

#include "tensorrt_abi/host.hpp"

namespace opgraft::test {
namespace {

using trt::ElementType;
using trt::FieldType;
using trt::Major;
using trt::Phase;
using trt::TensorFormat;
using Pair = std::array<std::int32_t, 2>;

const std::array<float, 2> terms{1.5F, 2};

template <class E, class Plugin>
Pair count(Plugin& plugin) {
  const auto input = desc<E>({1});
  const auto output = desc<E>({2}, ElementType::int32);
  const float x = 0;
  Pair result{};
  const void* inputs = &x;
  void* outputs = result.data();
  EXPECT_EQ(plugin.enqueue(&input, &output, &inputs, &outputs, nullptr, nullptr), 0);
  return result;
}

TEST(Aliases, GiveWayToEachGenerationsStockPlugins) {
  void* probes = open_library(probe_library());
  EXPECT_NE(find_creator<Major::v8>(probes, "", "Negotiated"), nullptr);
  EXPECT_EQ(find_creator<Major::v8>(probes, "", "Clip_TRT"), nullptr);
  EXPECT_EQ(find_creator<Major::v10>(probes, "", "Clip_TRT"), nullptr);
  EXPECT_NE(find_creator<Major::v11>(probes, "", "Clip_TRT"), nullptr);
  EXPECT_EQ(find_creator<Major::v11>(probes, "", "ROIAlign_TRT"), nullptr);

  void* builtin = open_library(builtin_library());
  EXPECT_EQ(find_creator<Major::v10>(builtin, "", "BatchedNMSDynamic_TRT"), nullptr);
  EXPECT_NE(find_creator<Major::v11>(builtin, "", "BatchedNMSDynamic_TRT"), nullptr);
  EXPECT_EQ(find_creator<Major::v11>(builtin, "", "EfficientNMS_TRT"), nullptr);
  EXPECT_NE(find_creator<Major::v8>(builtin, "opgraft", "EfficientNMS_TRT"), nullptr);
}

TEST(Creators, AnUnknownGenerationGetsNone) {
  std::int32_t count = 7;
  EXPECT_EQ(trt::symbol::opgraft_creators.in(open_library(probe_library()))(9, &count), nullptr);
  EXPECT_EQ(count, 0);
}

TEST(Shapes, ReplayInBothGenerationsArithmetic) {
  Fields fields{{"terms", terms.data(), FieldType::float32, 2}};
  const auto v2 = own(probe<Major::v8>("Arithmetic").create("", fields.get()));
  const auto v3 = own(probe<Major::v11>("Arithmetic").create("", fields.get(), Phase::build));
  std::mt19937 random(1);
  for (int trial = 0; trial < 50; ++trial) {
    const std::int64_t b = 1 + random() % 9;
    const std::int64_t a = b + random() % 40;
    const Shape expected{a + b, a - b, a * 2, a / b, (a + b - 1) / b, std::min<std::int64_t>(a, 3), a};

    Calculator<std::int32_t> narrow;
    const auto input = narrow.shape({a, b}, trial % 2 == 0);
    EXPECT_EQ(narrow.values(v2->output_shape(0, &input, 1, narrow.builder)), expected);

    Calculator<std::int64_t> wide;
    const auto wide_input = wide.shape({a, b}, trial % 2 == 0);
    trt::PluginV3::Symbolic output{};
    ASSERT_EQ(build_of(*v3).output_shapes(&wide_input, 1, nullptr, 0, &output, 1, wide.builder), 0);
    EXPECT_EQ(wide.values(output), expected);
  }
}

TEST(Shapes, AWrongRankFailsWithoutThrowing) {
  const auto plugin = own(probe<Major::v8>("Negotiated").create("", nullptr));
  Calculator<std::int32_t> calculator;
  const auto input = calculator.shape({2, 3}, true);
  testing::internal::CaptureStderr();
  EXPECT_EQ(plugin->output_shape(0, &input, 1, calculator.builder).rank, -1);
  EXPECT_NE(testing::internal::GetCapturedStderr().find("Negotiated"), std::string::npos);
}

TEST(Formats, OnlyTheOperatorsOwnAreAccepted) {
  const auto plugin = own(probe<Major::v8>("Negotiated").create("", nullptr));
  const auto accepts = [&](ElementType type, TensorFormat format) {
    const auto tensor = desc<std::int32_t>({-1, 3, 4, 4}, type, format);
    return plugin->supports_format(0, &tensor, 1, 2);
  };
  EXPECT_TRUE(accepts(ElementType::float32, TensorFormat::linear));
  EXPECT_TRUE(accepts(ElementType::float16, TensorFormat::hwc8));
  EXPECT_TRUE(accepts(ElementType::int8, TensorFormat::linear));
  EXPECT_FALSE(accepts(ElementType::float16, TensorFormat::chw2));
  EXPECT_FALSE(accepts(ElementType::float8, TensorFormat::linear));
  EXPECT_FALSE(accepts(ElementType::int32, TensorFormat::linear));
}

TEST(Types, AnInt8OperatorAnswersInFloatOnlyWhereTheBuilderChoosesPrecisions) {
  const ElementType asked = ElementType::float32;
  EXPECT_EQ(own(probe<Major::v8>("Int8Only").create("", nullptr))->output_type(0, &asked, 1), ElementType::float32);

  ElementType output = ElementType::int32;
  const auto in_10 = own(probe<Major::v10>("Int8Only").create("", nullptr, Phase::build));
  EXPECT_EQ(build_of(*in_10).output_types(&output, 1, &asked, 1), 0);
  EXPECT_EQ(output, ElementType::float32);

  const auto in_11 = own(probe<Major::v11>("Int8Only").create("", nullptr, Phase::build));
  EXPECT_NE(build_of(*in_11).output_types(&output, 1, &asked, 1), 0);
  const ElementType int8 = ElementType::int8;
  EXPECT_EQ(build_of(*in_11).output_types(&output, 1, &int8, 1), 0);
  EXPECT_EQ(output, ElementType::int8);
}

TEST(Enqueue, PassesInt8ScalesOn) {
  const auto plugin = own(probe<Major::v11>("Int8Only").create("", nullptr, Phase::runtime));
  auto input = desc<std::int64_t>({2}, ElementType::int8);
  auto output = input;
  input.scale = 0.5F;
  output.scale = 0.25F;
  const std::array<std::int8_t, 2> x{4, -6};
  std::array<std::int8_t, 2> y{};
  const void* inputs = x.data();
  void* outputs = y.data();
  ASSERT_EQ(runtime_of(*plugin).on_shape_change(&input, 1, &output, 1), 0);
  ASSERT_EQ(runtime_of(*plugin).enqueue(&input, &output, &inputs, &outputs, nullptr, nullptr), 0);
  EXPECT_EQ(y, (std::array<std::int8_t, 2>{12, -8}));
}

TEST(Workspace, V3SizesItForTheLargestShape) {
  Fields fields{{"terms", terms.data(), FieldType::float32, 2}};
  const auto plugin = own(probe<Major::v10>("Arithmetic").create("", fields.get(), Phase::build));
  auto input = range(desc<std::int64_t>({1000, 2}));
  input.desc.dims.extent[0] = -1;
  input.min.extent[0] = 2;
  EXPECT_GE(build_of(*plugin).workspace_size(&input, 1, &input, 1), 2000 * sizeof(float));
}

TEST(Workspace, ARefusalAsksForMoreThanAnyGpuHas) {
  constexpr std::size_t terabyte = std::size_t{1} << 40;
  Fields fields{{"terms", terms.data(), FieldType::float32, 2}};
  const auto v2 = own(probe<Major::v8>("Arithmetic").create("", fields.get()));
  const auto v3 = own(probe<Major::v11>("Arithmetic").create("", fields.get(), Phase::build));
  const auto narrow = desc<std::int32_t>({2000, 1000});
  const auto wide = range(desc<std::int64_t>({2000, 1000}));
  testing::internal::CaptureStderr();
  EXPECT_GT(v2->workspace_size(&narrow, 1, &narrow, 1), terabyte);
  EXPECT_GT(build_of(*v3).workspace_size(&wide, 1, &wide, 1), terabyte);
  EXPECT_NE(testing::internal::GetCapturedStderr().find("a million elements at most"), std::string::npos);
}

TEST(State, EachV2ContextHasItsOwn) {
  const std::int32_t start = 10;
  Fields fields{{"start", &start, FieldType::int32, 1}};
  auto original = own(probe<Major::v8>("Counter").create("", fields.get()));
  const auto input = range(desc<std::int32_t>({1}));
  original->configure(&input, 1, &input, 1);
  const std::string bytes = serialized(*original);

  const auto loaded = own(probe<Major::v8>("Counter").deserialize("", bytes.data(), bytes.size()));
  const auto first = own(loaded->clone());
  const auto second = own(loaded->clone());
  original.reset();
  first->attach(nullptr, nullptr, nullptr);
  second->attach(nullptr, nullptr, nullptr);
  EXPECT_EQ(count<std::int32_t>(*first)[0], 11);
  EXPECT_EQ(count<std::int32_t>(*first)[0], 12);
  EXPECT_EQ(count<std::int32_t>(*second)[0], 11);
}

TEST(State, EachV3ContextHasItsOwn) {
  const auto original = own(probe<Major::v11>("Counter").create("", nullptr, Phase::build));
  const auto input = range(desc<std::int64_t>({1}));
  ASSERT_EQ(build_of(*original).configure(&input, 1, &input, 1), 0);
  auto loaded =
      own(probe<Major::v11>("Counter").create("", runtime_of(*original).fields_to_serialize(), Phase::runtime));
  const auto first = own(runtime_of(*loaded).attach(nullptr));
  const auto second = own(runtime_of(*loaded).attach(nullptr));
  loaded.reset();
  EXPECT_EQ(count<std::int64_t>(runtime_of(*first))[0], 1);
  EXPECT_EQ(count<std::int64_t>(runtime_of(*first))[0], 2);
  EXPECT_EQ(count<std::int64_t>(runtime_of(*second))[0], 1);
}

TEST(Tactics, AreListedFromOneAndChecked) {
  const auto plugin = own(probe<Major::v10>("Counter").create("", nullptr, Phase::build));
  std::array<std::int32_t, 3> tactics{};
  ASSERT_EQ(build_of(*plugin).tactic_count(), 3);
  ASSERT_EQ(build_of(*plugin).list_tactics(tactics.data(), 3), 0);
  EXPECT_EQ(tactics, (std::array{1, 2, 3}));
  EXPECT_EQ(runtime_of(*plugin).set_tactic(trt::default_tactic), 0);
  EXPECT_EQ(runtime_of(*plugin).set_tactic(3), 0);
  EXPECT_NE(runtime_of(*plugin).set_tactic(4), 0);

  const auto single = own(probe<Major::v10>("Negotiated").create("", nullptr, Phase::build));
  EXPECT_EQ(build_of(*single).tactic_count(), 0);
}

TEST(Tactics, TheTimingCacheTellsAttributesApart) {
  const auto id = [](std::int32_t start) -> std::string {
    Fields fields{{"start", &start, FieldType::int32, 1}};
    return build_of(*own(probe<Major::v10>("Counter").create("", fields.get(), Phase::build))).timing_cache_id();
  };
  EXPECT_EQ(id(1), id(1));
  EXPECT_NE(id(1), id(2));
}

}  // namespace
}  // namespace opgraft::test
