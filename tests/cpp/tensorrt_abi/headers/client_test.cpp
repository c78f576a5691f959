// Code that knows only NVIDIA's headers uses our plugins, as TensorRT does.
#include <NvInfer.h>
#include <dlfcn.h>

#include <array>
#include <memory>

#include "support/support.hpp"

namespace {

using namespace nvinfer1;

void* probe_creator(std::string_view name, auto name_of) {
  void* library = dlopen((opgraft::test::build_dir() / "tests/libtensorrt_probes.so").c_str(), RTLD_LAZY);
  reinterpret_cast<void (*)()>(dlsym(library, "opgraft_tensorrt_run_on_cpu"))();
  const auto list =
      reinterpret_cast<void** (*)(std::int32_t, std::int32_t*)>(dlsym(library, "opgraft_tensorrt_creators"));
  std::int32_t count = 0;
  void** creators = list(NV_TENSORRT_MAJOR, &count);
  while (count > 0 && name_of(creators[count - 1]) != name) --count;
  return count > 0 ? creators[count - 1] : nullptr;
}

const std::int32_t start = 41;
const PluginField field("start", &start, PluginFieldType::kINT32, 1);
const PluginFieldCollection fields{1, &field};
const PluginTensorDesc input{Dims{1, {1}}, DataType::kFLOAT, TensorFormat::kLINEAR, 1};
const PluginTensorDesc output{Dims{1, {2}}, DataType::kINT32, TensorFormat::kLINEAR, 1};

std::int32_t run(auto& plugin) {
  const float x = 0;
  std::array<std::int32_t, 2> y{};
  const void* inputs = &x;
  void* outputs = y.data();
  EXPECT_EQ(plugin.enqueue(&input, &output, &inputs, &outputs, nullptr, nullptr), 0);
  return y[0];
}

#if NV_TENSORRT_MAJOR == 8

TEST(TensorRtHeaders, AClientRunsOurV2Plugin) {
  auto* creator = static_cast<IPluginCreator*>(
      probe_creator("Counter", [](void* each) { return static_cast<IPluginCreator*>(each)->getPluginName(); }));
  ASSERT_NE(creator, nullptr);
  auto* plugin = dynamic_cast<IPluginV2DynamicExt*>(creator->createPlugin("counter", &fields));
  ASSERT_NE(plugin, nullptr);
  const DynamicPluginTensorDesc range{input, input.dims, input.dims};
  plugin->configurePlugin(&range, 1, &range, 1);
  EXPECT_EQ(run(*plugin), 42);
  plugin->destroy();
}

#else

/// Also checks the run-time type, and that the object describes itself as NVIDIA's class does.
template <class Interface, class Base>
Interface& as(Base* object) {
  Interface& typed = dynamic_cast<Interface&>(*object);
  const InterfaceInfo ours = typed.getInterfaceInfo();
  const InterfaceInfo theirs = typed.Interface::getInterfaceInfo();
  EXPECT_STREQ(ours.kind, theirs.kind);
  EXPECT_EQ(ours.major, theirs.major);
  EXPECT_EQ(ours.minor, theirs.minor);
  EXPECT_EQ(typed.getAPILanguage(), APILanguage::kCPP);
  return typed;
}

TEST(TensorRtHeaders, AClientRunsOurV3Plugin) {
  auto& creator = as<IPluginCreatorV3One>(static_cast<IPluginCreatorInterface*>(
      probe_creator("Counter", [](void* each) { return static_cast<IPluginCreatorV3One*>(each)->getPluginName(); })));
  const std::unique_ptr<IPluginV3> built(
      &as<IPluginV3>(creator.createPlugin("counter", &fields, TensorRTPhase::kBUILD)));
  EXPECT_STREQ(as<IPluginV3OneCore>(built->getCapabilityInterface(PluginCapabilityType::kCORE)).getPluginName(),
               "Counter");
  EXPECT_EQ(as<IPluginV3OneBuild>(built->getCapabilityInterface(PluginCapabilityType::kBUILD)).getNbTactics(), 3);

  const auto runtime_of = [](IPluginV3& plugin) -> IPluginV3OneRuntime& {
    return as<IPluginV3OneRuntime>(plugin.getCapabilityInterface(PluginCapabilityType::kRUNTIME));
  };
  const std::unique_ptr<IPluginV3> loaded(
      creator.createPlugin("counter", runtime_of(*built).getFieldsToSerialize(), TensorRTPhase::kRUNTIME));
  const std::unique_ptr<IPluginV3> attached(runtime_of(*loaded).attachToContext(nullptr));
  EXPECT_EQ(runtime_of(*attached).onShapeChange(&input, 1, &output, 1), 0);
  EXPECT_EQ(run(runtime_of(*attached)), 42);
}

#endif

}  // namespace
