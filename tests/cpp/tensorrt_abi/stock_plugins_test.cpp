// Our declarations drive plugins that NVIDIA compiled against the real headers.
#include "tensorrt/abi/stock_plugins.hpp"

#include <set>

#include "tensorrt_abi/real_tensorrt.hpp"

namespace opgraft::test {
namespace {

using trt::ElementType;
using trt::FieldType;
using trt::Major;

struct CountingLogger final : trt::Logger<Major::v8> {
  void log(trt::Severity /*severity*/, const char* /*message*/) noexcept override { ++messages; }
  int messages = 0;
};

trt::Registry registry_with_stock_plugins(const Release& release) {
  const trt::Registry registry = release.load().registry;
  for (const char* name : {"libcublas.so.11", "libcublasLt.so.11", "libcudnn.so.8"}) {
    open_library(build_dir() / "tests/placeholders" / name);
  }
  static CountingLogger logger;
  void* plugins = open_library(release.beside("libnvinfer_plugin.so.8"));
  EXPECT_TRUE(trt::symbol::register_stock_plugins.in(plugins)(&logger, ""));
  EXPECT_GT(logger.messages, 0);
  return registry;
}

std::set<void*> creators_in(const trt::Registry& registry) {
  const std::span<void* const> creators = registry.list();
  return {creators.begin(), creators.end()};
}

std::set<std::string> names_of(const trt::FieldList& list) {
  std::set<std::string> names;
  for (std::int32_t i = 0; i < list.count; ++i) names.insert(list.fields[i].name);
  return names;
}

using StockV2 = RealTensorRt;
using StockV3 = RealTensorRt;

TEST_P(StockV2, AreAllInOurTable) {
  in_a_fresh_process([] {
    const std::set<void*> internal = creators_in(GetParam().load().registry);
    const std::set<void*> creators = creators_in(registry_with_stock_plugins(GetParam()));
    EXPECT_GT(creators.size(), 40);
    for (void* each : creators) {
      const auto* creator = static_cast<trt::CreatorV2<Major::v8>*>(each);
      EXPECT_TRUE(internal.contains(each) || trt::is_stock_plugin(Major::v8, creator->name())) << creator->name();
    }
  });
}

TEST_P(StockV2, BatchedNmsGoesThroughItsLifecycle) {
  in_a_fresh_process([] {
    const trt::Registry registry = registry_with_stock_plugins(GetParam());
    auto& creator = *static_cast<trt::CreatorV2<Major::v8>*>(registry.find("BatchedNMSDynamic_TRT", "1", ""));
    EXPECT_EQ(trt::Version::decode(creator.compiled_for()), GetParam().version);
    EXPECT_TRUE(names_of(*creator.field_names()).contains("keepTopK"));

    const std::array<std::int32_t, 5> numbers{1, -1, 3, 50, 20};
    const float threshold = 0.5F;
    Fields fields{
        {"shareLocation", &numbers[0], FieldType::int32, 1}, {"backgroundLabelId", &numbers[1], FieldType::int32, 1},
        {"numClasses", &numbers[2], FieldType::int32, 1},    {"topK", &numbers[3], FieldType::int32, 1},
        {"keepTopK", &numbers[4], FieldType::int32, 1},      {"scoreThreshold", &threshold, FieldType::float32, 1},
        {"iouThreshold", &threshold, FieldType::float32, 1}, {"isNormalized", &numbers[0], FieldType::int32, 1}};
    const auto plugin = own(creator.create("nms", fields.get()));
    ASSERT_NE(plugin, nullptr);
    EXPECT_EQ(trt::V2Stamp::decode(plugin->stamp()).kind, trt::V2Kind::dynamic_ext);
    EXPECT_STREQ(plugin->name(), "BatchedNMSDynamic_TRT");
    EXPECT_EQ(plugin->output_count(), 4);

    const std::array types{ElementType::float32, ElementType::float32};
    EXPECT_EQ(plugin->output_type(0, types.data(), 2), ElementType::int32);
    Calculator<std::int32_t> calculator;
    const std::array shapes{calculator.shape({2, 100, 1, 4}, true), calculator.shape({2, 100, 3}, true)};
    EXPECT_EQ(calculator.values(plugin->output_shape(1, shapes.data(), 2, calculator.builder)), (Shape{2, 20, 4}));

    std::array tensors{desc<std::int32_t>({2, 100, 1, 4}),
                       desc<std::int32_t>({2, 100, 3}),
                       desc<std::int32_t>({2, 1}, ElementType::int32),
                       desc<std::int32_t>({2, 20, 4}),
                       desc<std::int32_t>({2, 20}),
                       desc<std::int32_t>({2, 20})};
    EXPECT_TRUE(plugin->supports_format(2, tensors.data(), 2, 4));
    std::vector<trt::TensorRange<std::int32_t>> ranges;
    for (const auto& tensor : tensors) ranges.push_back(range(tensor));
    plugin->configure(ranges.data(), 2, &ranges[2], 4);
    EXPECT_EQ(plugin->initialize(), 0);
    EXPECT_GT(plugin->workspace_size(tensors.data(), 2, &tensors[2], 4), 2 * 100 * 3 * sizeof(float));
    tensors[2].type = ElementType::float32;
    EXPECT_FALSE(plugin->supports_format(2, tensors.data(), 2, 4));

    const std::string bytes = serialized(*plugin);
    EXPECT_EQ(serialized(*own(creator.deserialize("nms", bytes.data(), bytes.size()))).size(), bytes.size());
    EXPECT_EQ(calculator.values(own(plugin->clone())->output_shape(2, shapes.data(), 2, calculator.builder)),
              (Shape{2, 20}));
    plugin->terminate();
  });
}

// Creating a plugin of this library asks for the device, so only its creators can be driven here.
TEST_P(StockV3, CreatorsDescribeThemselves) {
  in_a_fresh_process([] {
    const trt::Registry registry = GetParam().load().registry;
    const std::set<void*> internal = creators_in(registry);
    const std::string library = GetParam().beside(trt::soname("nvinfer_vc_plugin", registry.major()));
    ASSERT_NE(registry.load_library(library.c_str()), nullptr);
    auto* found = static_cast<trt::Versioned*>(registry.find("ROIAlign_TRT", "2", ""));
    ASSERT_NE(found, nullptr);
    EXPECT_EQ(found->language(), 0);
    ASSERT_STREQ(found->interface_info().kind, trt::creator_v3_kind);
    auto& creator = static_cast<trt::CreatorV3&>(*found);
    EXPECT_STREQ(creator.name(), "ROIAlign_TRT");
    EXPECT_STREQ(creator.version(), "2");
    EXPECT_STREQ(creator.name_space(), "");
    EXPECT_TRUE(names_of(*creator.field_names()).contains("spatial_scale"));

    for (void* each : registry.list()) {
      const bool is_v2 =
          std::string_view(static_cast<trt::Versioned*>(each)->interface_info().kind) == trt::creator_v2_kind;
      const char* name =
          is_v2 ? static_cast<trt::CreatorV2<Major::v10>*>(each)->name() : static_cast<trt::CreatorV3*>(each)->name();
      EXPECT_TRUE(internal.contains(each) || trt::is_stock_plugin(registry.major(), name)) << name;
    }
  });
}

INSTANTIATE_TEST_SUITE_P(, StockV2, testing::Values(release_8), RealTensorRt::name);
INSTANTIATE_TEST_SUITE_P(, StockV3, testing::Values(release_10, release_11), RealTensorRt::name);

}  // namespace
}  // namespace opgraft::test
