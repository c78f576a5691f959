// The real registries load our library and create our plugins.
#include "tensorrt_abi/real_tensorrt.hpp"

namespace opgraft::test {
namespace {

using trt::FieldType;
using trt::Major;

void expect_creates_detect(const trt::Registry& registry) {
  void* creator = registry.find("Detect", "1", "opgraft");
  ASSERT_NE(creator, nullptr);
  const std::int32_t classes = 80;
  Fields fields{{"layout", "rows", FieldType::chars, 5}, {"num_classes", &classes, FieldType::int32, 1}};
  if (registry.major() == Major::v8) {
    const auto plugin = own(static_cast<CreatorOf<Major::v8>*>(creator)->create("detect", fields.get()));
    ASSERT_NE(plugin, nullptr);
    EXPECT_EQ(plugin->output_count(), 5);
  } else {
    const auto plugin = own(static_cast<trt::CreatorV3*>(creator)->create("detect", fields.get(), trt::Phase::build));
    ASSERT_NE(plugin, nullptr);
    EXPECT_EQ(build_of(*plugin).output_count(), 5);
  }
}

using AnyRegistry = RealTensorRt;
using LoadingRegistry = RealTensorRt;

TEST_P(AnyRegistry, HasOurPluginsAfterAPlainDlopen) {
  in_a_fresh_process([] {
    const trt::LoadedTensorRt tensorrt = GetParam().load();
    EXPECT_EQ(tensorrt.version, GetParam().version);
    EXPECT_EQ(tensorrt.registry.find("Detect", "1", "opgraft"), nullptr);
    open_library(builtin_library());
    expect_creates_detect(tensorrt.registry);
    EXPECT_NE(tensorrt.registry.find("MYSELU", "1", ""), nullptr);
    EXPECT_EQ(tensorrt.registry.find("BatchedNMS_TRT", "1", "") != nullptr, tensorrt.version.major == 11);
  });
}

TEST_P(AnyRegistry, TakesALibraryThatWasLoadedFirst) {
  in_a_fresh_process([] {
    auto* const register_operators = trt::symbol::opgraft_register.in(open_library(builtin_library()));
    EXPECT_EQ(register_operators(), 0);
    const trt::Registry registry = GetParam().load().registry;
    EXPECT_EQ(register_operators(), 1);
    const std::size_t count = registry.list().size();
    EXPECT_EQ(register_operators(), 1);
    EXPECT_EQ(registry.list().size(), count);
    expect_creates_detect(registry);
  });
}

TEST_P(AnyRegistry, HoldsTwoLibrariesAndReportsAClash) {
  const ScratchDir folder;
  std::filesystem::copy_file(probe_library(), folder / "libcopy.so");
  in_a_fresh_process([&] {
    const trt::Registry registry = GetParam().load().registry;
    open_library(builtin_library());
    open_library(probe_library());
    expect_creates_detect(registry);
    const void* first = registry.find("Counter", "1", "probe");
    ASSERT_NE(first, nullptr);

    EXPECT_EQ(trt::symbol::opgraft_register.in(open_library(folder / "libcopy.so"))(), -1);
    EXPECT_EQ(registry.find("Counter", "1", "probe"), first);
  });
}

TEST_P(LoadingRegistry, LoadsAndUnloadsTheLibrary) {
  in_a_fresh_process([] {
    const trt::Registry registry = GetParam().load().registry;
    const std::size_t internal_plugins = registry.list().size();
    for (int round = 0; round < 2; ++round) {
      void* handle = registry.load_library(builtin_library().c_str());
      ASSERT_NE(handle, nullptr);
      expect_creates_detect(registry);
      for (const char* version : {"1", "2"})
        EXPECT_NE(registry.find("ModulatedDeformConv2d", version, "opgraft"), nullptr);
      registry.unload_library(handle);
      // The first version of that name stays, and of NVIDIA's attention.
      EXPECT_EQ(registry.list().size(), internal_plugins + 2);
    }
    EXPECT_EQ(trt::symbol::opgraft_register.in(open_library(builtin_library()))(), 1);
  });
}

TEST_P(LoadingRegistry, LoadsALibraryThatDlopenHasRegistered) {
  in_a_fresh_process([] {
    const trt::Registry registry = GetParam().load().registry;
    open_library(builtin_library());
    EXPECT_NE(registry.load_library(builtin_library().c_str()), nullptr);
    expect_creates_detect(registry);
    // The refusal is reported through the logger finder that the registry has just handed over.
    auto* creator = static_cast<trt::CreatorV3*>(registry.find("Detect", "1", "opgraft"));
    EXPECT_EQ(creator->create("detect", nullptr, trt::Phase::build), nullptr);
  });
}

INSTANTIATE_TEST_SUITE_P(, AnyRegistry, testing::Values(release_8, release_10, release_11), RealTensorRt::name);
INSTANTIATE_TEST_SUITE_P(, LoadingRegistry, testing::Values(release_10, release_11), RealTensorRt::name);

}  // namespace
}  // namespace opgraft::test
