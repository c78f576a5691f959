// The objects that TensorRT implements.
#include "compare.hpp"
#include "tensorrt/abi/registry.hpp"
#include "tensorrt/abi/runtime.hpp"

namespace opgraft::test {
namespace {

using namespace trt;
using namespace real::apiv;

template <class... Objects>
void expect_facades() {
  const auto expect = []<class Object>(const Object* /*type*/) {
    const auto member = &Object::mImpl;
    std::ptrdiff_t offset = 0;
    std::memcpy(&offset, &member, sizeof offset);
    EXPECT_EQ(offset, sizeof(void*)) << typeid(Object).name();
    EXPECT_TRUE((std::is_base_of_v<real::INoCopy, Object>)) << typeid(Object).name();
  };
  (expect(static_cast<const Objects*>(nullptr)), ...);
}

TEST(TensorRtHeaders, ObjectsAreFacades) {
  RecordProperty("release", Version::decode(real_version).text());
  EXPECT_EQ((Version{NV_TENSORRT_MAJOR, NV_TENSORRT_MINOR, NV_TENSORRT_PATCH}.encode()), real_version);
  EXPECT_EQ(slot_count<real::INoCopy>(), slot_count<Facade<int>>());
  expect_facades<real::IBuilder, real::IBuilderConfig, real::IOptimizationProfile, real::ITimingCache,
                 real::IHostMemory, real::INetworkDefinition, real::ITensor, real::IRuntime, real::ICudaEngine,
                 real::IExecutionContext, real::IExprBuilder, real::IDimensionExpr>();
}

TEST(TensorRtHeaders, Builder) {
  SAME_CALL(builder_method::create_config, &VBuilder::createBuilderConfig);
  SAME_CALL(builder_method::create_network, &VBuilder::createNetworkV2);
  SAME_CALL(builder_method::create_profile, &VBuilder::createOptimizationProfile);
  SAME_CALL(builder_method::build_plan,
            (overload<real::INetworkDefinition&, real::IBuilderConfig&>(&VBuilder::buildSerializedNetwork)));
  SAME_CALL(config_method::set_flag, &VBuilderConfig::setFlag);
  SAME_CALL(config_method::add_profile, &VBuilderConfig::addOptimizationProfile);
  SAME_CALL(config_method::set_tactic_sources, &VBuilderConfig::setTacticSources);
  SAME_CALL(config_method::create_timing_cache, &VBuilderConfig::createTimingCache);
  SAME_CALL(config_method::set_timing_cache, &VBuilderConfig::setTimingCache);
  SAME_CALL(config_method::timing_cache, &VBuilderConfig::getTimingCache);
  SAME_CALL(timing_cache_method::serialize, &VTimingCache::serialize);
  SAME_CALL(host_memory_method::data, &VHostMemory::data);
  SAME_CALL(host_memory_method::size, &VHostMemory::size);
#if NV_TENSORRT_MAJOR == 8
  SAME_CALL(profile_method::set_bound_8, &VOptimizationProfile::setDimensions);
#else
  SAME_CALL(profile_method::set_bound, &VOptimizationProfile::setDimensions);
  SAME_CALL(config_method::set_progress_monitor, &VBuilderConfig::setProgressMonitor);
  SAME_CALL(config_method::set_preview_feature, &VBuilderConfig::setPreviewFeature);
#endif
#if NV_TENSORRT_MAJOR * 100 + NV_TENSORRT_MINOR >= 1003
  SAME_VALUE(preview_feature::aliased_plugin_io[major], real::PreviewFeature::kALIASED_PLUGIN_IO_10_03);
#endif
}

TEST(TensorRtHeaders, Network) {
  SAME_CALL(network_method::layer_count, &VNetworkDefinition::getNbLayers);
  SAME_CALL(network_method::layer, &VNetworkDefinition::getLayer);
  SAME_CALL(network_method::input_count, &VNetworkDefinition::getNbInputs);
  SAME_CALL(network_method::input, &VNetworkDefinition::getInput);
  SAME_CALL(network_method::set_name, &VNetworkDefinition::setName);
  SAME_CALL(layer_method::output_count, &VLayer::getNbOutputs);
  SAME_CALL(layer_method::output, &VLayer::getOutput);
  SAME_CALL(tensor_method::name, &VTensor::getName);
  SAME_CALL(tensor_method::is_shape_tensor, &VTensor::isShapeTensor);
  EXPECT_EQ(sizeof(real::ILayer), sizeof(Facade<int>));
#if NV_TENSORRT_MAJOR < 11
  SAME_CALL(tensor_method::set_range, &VTensor::setDynamicRange);
#endif
}

TEST(TensorRtHeaders, ValuesThatDecideShapes) {
#define HAS_WIDE_VALUES (NV_TENSORRT_MAJOR * 100 + NV_TENSORRT_MINOR >= 1011)
  EXPECT_EQ(Version::decode(real_version) >= first_with_wide_values, HAS_WIDE_VALUES);
#if HAS_WIDE_VALUES
  SAME_CALL(profile_method::set_wide_values, &VOptimizationProfile::setShapeValuesV2);
  SAME_CALL(engine_method::wide_values, &VCudaEngine::getProfileTensorValuesV2);
#endif
#if NV_TENSORRT_MAJOR < 11
  SAME_CALL(profile_method::set_narrow_values, &VOptimizationProfile::setShapeValues);
#endif
#if NV_TENSORRT_MAJOR == 8
  SAME_CALL(engine_method::binding_8, &VCudaEngine::getBindingIndex);
  SAME_CALL(engine_method::values_8, &VCudaEngine::getProfileShapeValues);
#elif NV_TENSORRT_MAJOR == 10
  SAME_CALL(engine_method::narrow_values, &VCudaEngine::getProfileTensorValues);
#endif
  SAME_CALL(engine_method::location, &VCudaEngine::getTensorLocation);
  SAME_VALUE(TensorLocation::device, real::TensorLocation::kDEVICE);
  SAME_VALUE(TensorLocation::host, real::TensorLocation::kHOST);
}

TEST(TensorRtHeaders, LayerPrecisions) {
  SAME_CALL(layer_method::type, &VLayer::getType);
  SAME_CALL(layer_method::input_count, &VLayer::getNbInputs);
  SAME_CALL(layer_method::input, &VLayer::getInput);
  SAME_CALL(tensor_method::type, &VTensor::getType);
#if NV_TENSORRT_MAJOR < 11
  SAME_CALL(layer_method::set_precision, &VLayer::setPrecision);
  SAME_CALL(layer_method::set_output_type, &VLayer::setOutputType);
  SAME_VALUE(builder_flag::prefer_precisions[major], real::BuilderFlag::kPREFER_PRECISION_CONSTRAINTS);
#endif
  SAME_VALUE(layer_type::constant[major], real::LayerType::kCONSTANT);
  SAME_VALUE(layer_type::trip_limit[major], real::LayerType::kTRIP_LIMIT);
  SAME_VALUE(layer_type::recurrence[major], real::LayerType::kRECURRENCE);
  SAME_VALUE(layer_type::iterator[major], real::LayerType::kITERATOR);
  SAME_VALUE(layer_type::loop_output[major], real::LayerType::kLOOP_OUTPUT);
  SAME_VALUE(layer_type::quantize[major], real::LayerType::kQUANTIZE);
  SAME_VALUE(layer_type::dequantize[major], real::LayerType::kDEQUANTIZE);
  SAME_VALUE(layer_type::condition[major], real::LayerType::kCONDITION);
  SAME_VALUE(layer_type::conditional_input[major], real::LayerType::kCONDITIONAL_INPUT);
  SAME_VALUE(layer_type::conditional_output[major], real::LayerType::kCONDITIONAL_OUTPUT);
#if NV_TENSORRT_MAJOR * 100 + NV_TENSORRT_MINOR >= 1014
  SAME_VALUE(layer_type::attention_input[major], real::LayerType::kATTENTION_INPUT);
  SAME_VALUE(layer_type::attention_output[major], real::LayerType::kATTENTION_OUTPUT);
#endif
}

TEST(TensorRtHeaders, Parser) {
  using nvonnxparser::IParser;
  SAME_CALL(parser_method::parse, &IParser::parse);
  SAME_CALL(parser_method::error_count, &IParser::getNbErrors);
  SAME_CALL(parser_method::error, &IParser::getError);
  // A destructor has no address. Its two slots follow this function's, and the second one deletes.
  EXPECT_EQ(parser_method::destroy.slot[major], slot_of(&IParser::clearErrors) + 2);
  SAME_CALL(parser_error_method::description, &nvonnxparser::IParserError::desc);
  SAME_CALL(parser_error_method::node, &nvonnxparser::IParserError::node);
}

TEST(TensorRtHeaders, EngineAndContext) {
  SAME_CALL(engine_method::name, &VCudaEngine::getName);
  SAME_CALL(engine_method::profile_count, &VCudaEngine::getNbOptimizationProfiles);
  SAME_CALL(engine_method::shape, &VCudaEngine::getTensorShape);
  SAME_CALL(engine_method::type, &VCudaEngine::getTensorDataType);
  SAME_CALL(engine_method::is_shape_tensor, &VCudaEngine::isShapeInferenceIO);
  SAME_CALL(engine_method::role, &VCudaEngine::getTensorIOMode);
  SAME_CALL(engine_method::format, &VCudaEngine::getTensorFormat);
  SAME_CALL(engine_method::profile_bound, &VCudaEngine::getProfileShape);
  SAME_CALL(engine_method::tensor_count, &VCudaEngine::getNbIOTensors);
  SAME_CALL(engine_method::tensor_name, &VCudaEngine::getIOTensorName);
  SAME_CALL(context_method::set_profile, &VExecutionContext::setOptimizationProfileAsync);
  SAME_CALL(context_method::set_shape<major>, &VExecutionContext::setInputShape);
  SAME_CALL(context_method::shape, &VExecutionContext::getTensorShape);
  SAME_CALL(context_method::set_address, &VExecutionContext::setTensorAddress);
  SAME_CALL(context_method::set_output_allocator, &VExecutionContext::setOutputAllocator);
  SAME_CALL(context_method::set_profiler, &VExecutionContext::setProfiler);
  SAME_CALL(context_method::enqueue, &VExecutionContext::enqueueV3);
#if NV_TENSORRT_MAJOR == 8
  SAME_CALL(runtime_method::load_plan_8, &VRuntime::deserializeCudaEngine);
  SAME_CALL(engine_method::create_context_8, &VCudaEngine::createExecutionContext);
#else
  SAME_CALL(runtime_method::load_plan, (overload<const void*, std::size_t>(&VRuntime::deserializeCudaEngine)));
  SAME_CALL(engine_method::create_context, &VCudaEngine::createExecutionContext);
  SAME_VALUE(own_scratch_memory, real::ExecutionContextAllocationStrategy::kSTATIC);
#endif
}

TEST(TensorRtHeaders, Registry) {
  using real::IPluginRegistry;
#if NV_TENSORRT_MAJOR == 8
  SAME_CALL(registry_method::add, &IPluginRegistry::registerCreator);
  SAME_CALL(registry_method::list, &IPluginRegistry::getPluginCreatorList);
  SAME_CALL(registry_method::find, &IPluginRegistry::getPluginCreator);
  SAME_CALL(registry_method::remove, &IPluginRegistry::deregisterCreator);
#else
  using real::IPluginCreatorInterface;
  SAME_CALL(registry_method::add, (overload<IPluginCreatorInterface&, const char*>(&IPluginRegistry::registerCreator)));
  SAME_CALL(registry_method::list, &IPluginRegistry::getAllCreators);
  SAME_CALL(registry_method::find, &IPluginRegistry::getCreator);
  SAME_CALL(registry_method::remove, overload<const IPluginCreatorInterface&>(&IPluginRegistry::deregisterCreator));
#endif
#if NV_TENSORRT_MAJOR < 11
  SAME_CALL(registry_method::add_v2, (overload<real::IPluginCreator&, const char*>(&IPluginRegistry::registerCreator)));
#endif
#if NV_TENSORRT_MAJOR > 8 || NV_TENSORRT_MINOR > 5
  SAME_CALL(registry_method::load_library, &IPluginRegistry::loadLibrary);
  SAME_CALL(registry_method::unload_library, &IPluginRegistry::deregisterLibrary);
#endif
}

TEST(TensorRtHeaders, BuildEnumerations) {
  SAME_VALUE(ProfileBound::min, real::OptProfileSelector::kMIN);
  SAME_VALUE(ProfileBound::opt, real::OptProfileSelector::kOPT);
  SAME_VALUE(ProfileBound::max, real::OptProfileSelector::kMAX);
  SAME_VALUE(TensorRole::none, real::TensorIOMode::kNONE);
  SAME_VALUE(TensorRole::input, real::TensorIOMode::kINPUT);
  SAME_VALUE(TensorRole::output, real::TensorIOMode::kOUTPUT);
  SAME_VALUE(tactic_source::edge_mask_convolutions[major], real::TacticSource::kEDGE_MASK_CONVOLUTIONS);
  SAME_VALUE(tactic_source::jit_convolutions[major], real::TacticSource::kJIT_CONVOLUTIONS);
#if NV_TENSORRT_MAJOR < 11
  SAME_VALUE(tactic_source::cublas[major], real::TacticSource::kCUBLAS);
  SAME_VALUE(tactic_source::cublas_lt[major], real::TacticSource::kCUBLAS_LT);
  SAME_VALUE(tactic_source::cudnn[major], real::TacticSource::kCUDNN);
  SAME_VALUE(builder_flag::fp16[major], real::BuilderFlag::kFP16);
  SAME_VALUE(builder_flag::int8[major], real::BuilderFlag::kINT8);
  SAME_VALUE(network_flag::explicit_batch[major], real::NetworkDefinitionCreationFlag::kEXPLICIT_BATCH);
#endif
#if NV_TENSORRT_MAJOR == 10
  SAME_VALUE(builder_flag::bf16[major], real::BuilderFlag::kBF16);
#endif
}

}  // namespace
}  // namespace opgraft::test
