// The structs that cross the boundary, and the classes that either side may implement.
#include "compare.hpp"
#include "tensorrt/abi/callbacks.hpp"
#include "tensorrt/abi/plugin_v2.hpp"
#include "tensorrt/abi/plugin_v3.hpp"

namespace opgraft::test {
namespace {

using namespace trt;

TEST(TensorRtHeaders, Structs) {
  EXPECT_EQ(sizeof(Extents<Extent>), sizeof(real::Dims));
  SAME_MEMBER(Extents<Extent>, rank, real::Dims, nbDims);
  SAME_MEMBER(Extents<Extent>, extent, real::Dims, d);
  EXPECT_EQ(sizeof(SymbolicExtents<Extent>), sizeof(real::DimsExprs));
  SAME_MEMBER(SymbolicExtents<Extent>, rank, real::DimsExprs, nbDims);
  SAME_MEMBER(SymbolicExtents<Extent>, extent, real::DimsExprs, d);
  EXPECT_EQ(sizeof(TensorDesc<Extent>), sizeof(real::PluginTensorDesc));
  SAME_MEMBER(TensorDesc<Extent>, dims, real::PluginTensorDesc, dims);
  SAME_MEMBER(TensorDesc<Extent>, type, real::PluginTensorDesc, type);
  SAME_MEMBER(TensorDesc<Extent>, format, real::PluginTensorDesc, format);
  SAME_MEMBER(TensorDesc<Extent>, scale, real::PluginTensorDesc, scale);
  EXPECT_EQ(sizeof(TensorRange<Extent>), sizeof(real::DynamicPluginTensorDesc));
  SAME_MEMBER(TensorRange<Extent>, desc, real::DynamicPluginTensorDesc, desc);
  SAME_MEMBER(TensorRange<Extent>, min, real::DynamicPluginTensorDesc, min);
  SAME_MEMBER(TensorRange<Extent>, max, real::DynamicPluginTensorDesc, max);
  EXPECT_EQ(sizeof(Field), sizeof(real::PluginField));
  SAME_MEMBER(Field, name, real::PluginField, name);
  SAME_MEMBER(Field, data, real::PluginField, data);
  SAME_MEMBER(Field, type, real::PluginField, type);
  SAME_MEMBER(Field, length, real::PluginField, length);
  EXPECT_EQ(sizeof(FieldList), sizeof(real::PluginFieldCollection));
  SAME_MEMBER(FieldList, count, real::PluginFieldCollection, nbFields);
  SAME_MEMBER(FieldList, fields, real::PluginFieldCollection, fields);
#if NV_TENSORRT_MAJOR > 8
  SAME_MEMBER(TensorRange<Extent>, opt, real::DynamicPluginTensorDesc, opt);
  EXPECT_EQ(sizeof(InterfaceInfo), sizeof(real::InterfaceInfo));
  SAME_MEMBER(InterfaceInfo, kind, real::InterfaceInfo, kind);
  SAME_MEMBER(InterfaceInfo, major, real::InterfaceInfo, major);
  SAME_MEMBER(InterfaceInfo, minor, real::InterfaceInfo, minor);
#endif
}

TEST(TensorRtHeaders, PluginEnumerations) {
  SAME_VALUE(ElementType::float32, real::DataType::kFLOAT);
  SAME_VALUE(ElementType::float16, real::DataType::kHALF);
  SAME_VALUE(ElementType::int8, real::DataType::kINT8);
  SAME_VALUE(ElementType::int32, real::DataType::kINT32);
  SAME_VALUE(ElementType::boolean, real::DataType::kBOOL);
  SAME_VALUE(ElementType::uint8, real::DataType::kUINT8);
  SAME_VALUE(TensorFormat::linear, real::TensorFormat::kLINEAR);
  SAME_VALUE(TensorFormat::chw2, real::TensorFormat::kCHW2);
  SAME_VALUE(TensorFormat::hwc8, real::TensorFormat::kHWC8);
  SAME_VALUE(TensorFormat::chw4, real::TensorFormat::kCHW4);
  SAME_VALUE(TensorFormat::chw16, real::TensorFormat::kCHW16);
  SAME_VALUE(TensorFormat::chw32, real::TensorFormat::kCHW32);
  SAME_VALUE(TensorFormat::dhwc8, real::TensorFormat::kDHWC8);
  SAME_VALUE(TensorFormat::cdhw32, real::TensorFormat::kCDHW32);
  SAME_VALUE(TensorFormat::hwc, real::TensorFormat::kHWC);
  SAME_VALUE(TensorFormat::dla_linear, real::TensorFormat::kDLA_LINEAR);
  SAME_VALUE(TensorFormat::dla_hwc4, real::TensorFormat::kDLA_HWC4);
  SAME_VALUE(TensorFormat::hwc16, real::TensorFormat::kHWC16);
  SAME_VALUE(FieldType::float16, real::PluginFieldType::kFLOAT16);
  SAME_VALUE(FieldType::float32, real::PluginFieldType::kFLOAT32);
  SAME_VALUE(FieldType::float64, real::PluginFieldType::kFLOAT64);
  SAME_VALUE(FieldType::int8, real::PluginFieldType::kINT8);
  SAME_VALUE(FieldType::int16, real::PluginFieldType::kINT16);
  SAME_VALUE(FieldType::int32, real::PluginFieldType::kINT32);
  SAME_VALUE(FieldType::chars, real::PluginFieldType::kCHAR);
  SAME_VALUE(FieldType::dims, real::PluginFieldType::kDIMS);
  SAME_VALUE(FieldType::bytes, real::PluginFieldType::kUNKNOWN);
  SAME_VALUE(Operation::sum, real::DimensionOperation::kSUM);
  SAME_VALUE(Operation::product, real::DimensionOperation::kPROD);
  SAME_VALUE(Operation::max, real::DimensionOperation::kMAX);
  SAME_VALUE(Operation::min, real::DimensionOperation::kMIN);
  SAME_VALUE(Operation::subtract, real::DimensionOperation::kSUB);
  SAME_VALUE(Operation::equal, real::DimensionOperation::kEQUAL);
  SAME_VALUE(Operation::less, real::DimensionOperation::kLESS);
  SAME_VALUE(Operation::floor_divide, real::DimensionOperation::kFLOOR_DIV);
  SAME_VALUE(Operation::ceil_divide, real::DimensionOperation::kCEIL_DIV);
  SAME_VALUE(Severity::internal_error, real::ILogger::Severity::kINTERNAL_ERROR);
  SAME_VALUE(Severity::error, real::ILogger::Severity::kERROR);
  SAME_VALUE(Severity::warning, real::ILogger::Severity::kWARNING);
  SAME_VALUE(Severity::info, real::ILogger::Severity::kINFO);
  SAME_VALUE(Severity::verbose, real::ILogger::Severity::kVERBOSE);
  SAME_VALUE(V2Kind::plain, real::PluginVersion::kV2);
  SAME_VALUE(V2Kind::ext, real::PluginVersion::kV2_EXT);
  SAME_VALUE(V2Kind::io_ext, real::PluginVersion::kV2_IOEXT);
  SAME_VALUE(V2Kind::dynamic_ext, real::PluginVersion::kV2_DYNAMICEXT);
  SAME_VALUE(default_combination_limit, real::IPluginV2DynamicExt::kFORMAT_COMBINATION_LIMIT);
#if NV_TENSORRT_MAJOR > 8
  SAME_VALUE(ElementType::float8, real::DataType::kFP8);
  SAME_VALUE(ElementType::bfloat16, real::DataType::kBF16);
  SAME_VALUE(ElementType::int64, real::DataType::kINT64);
  SAME_VALUE(TensorFormat::dhwc, real::TensorFormat::kDHWC);
  SAME_VALUE(FieldType::bfloat16, real::PluginFieldType::kBF16);
  SAME_VALUE(FieldType::int64, real::PluginFieldType::kINT64);
  SAME_VALUE(Capability::core, real::PluginCapabilityType::kCORE);
  SAME_VALUE(Capability::build, real::PluginCapabilityType::kBUILD);
  SAME_VALUE(Capability::runtime, real::PluginCapabilityType::kRUNTIME);
  SAME_VALUE(Phase::build, real::TensorRTPhase::kBUILD);
  SAME_VALUE(Phase::runtime, real::TensorRTPhase::kRUNTIME);
#endif
}

TEST(TensorRtHeaders, Expressions) {
  SAME_CALL(&ExpressionImpl<Extent>::is_constant, &real::apiv::VDimensionExpr::isConstant);
  SAME_CALL(&ExpressionImpl<Extent>::constant_value, &real::apiv::VDimensionExpr::getConstantValue);
  SAME_CALL(&ExpressionBuilderImpl<Extent>::constant, &real::apiv::VExprBuilder::constant);
  SAME_CALL(&ExpressionBuilderImpl<Extent>::operation, &real::apiv::VExprBuilder::operation);
#if NV_TENSORRT_MAJOR > 8
  SAME_CALL(&ExpressionImpl<Extent>::is_size_tensor, &real::apiv::VDimensionExpr::isSizeTensor);
  SAME_CALL(&ExpressionBuilderImpl<Extent>::declare_size_tensor, &real::apiv::VExprBuilder::declareSizeTensor);
#endif
}

TEST(TensorRtHeaders, PluginV2) {
  using Ours = PluginV2<major>;
  using Theirs = real::IPluginV2DynamicExt;
  using real::DynamicPluginTensorDesc;
  using real::PluginTensorDesc;
  EXPECT_EQ(slot_count<Ours>(), slot_count<Theirs>());
  SAME_CALL(&Ours::stamp, &real::IPluginV2::getTensorRTVersion);
  SAME_CALL(&Ours::name, &real::IPluginV2::getPluginType);
  SAME_CALL(&Ours::version, &real::IPluginV2::getPluginVersion);
  SAME_CALL(&Ours::output_count, &real::IPluginV2::getNbOutputs);
  SAME_CALL(&Ours::static_output_shape, &real::IPluginV2::getOutputDimensions);
  SAME_CALL(&Ours::static_supports_format, &real::IPluginV2::supportsFormat);
  SAME_CALL(&Ours::initialize, &real::IPluginV2::initialize);
  SAME_CALL(&Ours::terminate, &real::IPluginV2::terminate);
  SAME_CALL(&Ours::static_workspace_size, &real::IPluginV2::getWorkspaceSize);
  SAME_CALL(&Ours::serialized_size, &real::IPluginV2::getSerializationSize);
  SAME_CALL(&Ours::serialize, &real::IPluginV2::serialize);
  SAME_CALL(&Ours::destroy, &real::IPluginV2::destroy);
  SAME_CALL(&Ours::clone, &real::IPluginV2::clone);
  SAME_CALL(&Ours::set_name_space, &real::IPluginV2::setPluginNamespace);
  SAME_CALL(&Ours::name_space, &real::IPluginV2::getPluginNamespace);
  SAME_CALL(&Ours::output_type, &Theirs::getOutputDataType);
  SAME_CALL(&Ours::attach, &Theirs::attachToContext);
  SAME_CALL(&Ours::detach, &Theirs::detachFromContext);
  SAME_CALL(&Ours::supports_format, &Theirs::supportsFormatCombination);
  SAME_CALL(&Ours::output_shape, (overload<std::int32_t, const real::DimsExprs*, std::int32_t, real::IExprBuilder&>(
                                     &Theirs::getOutputDimensions)));
  SAME_CALL(&Ours::configure,
            (overload<const DynamicPluginTensorDesc*, std::int32_t, const DynamicPluginTensorDesc*, std::int32_t>(
                &Theirs::configurePlugin)));
  SAME_CALL(&Ours::workspace_size,
            (overload<const PluginTensorDesc*, std::int32_t, const PluginTensorDesc*, std::int32_t>(
                &Theirs::getWorkspaceSize)));
  SAME_CALL(&Ours::enqueue, (overload<const PluginTensorDesc*, const PluginTensorDesc*, const void* const*,
                                      void* const*, void*, cudaStream_t>(&Theirs::enqueue)));
}

TEST(TensorRtHeaders, CreatorV2) {
  EXPECT_EQ(slot_count<CreatorV2<major>>(), slot_count<real::IPluginCreator>());
  SAME_CALL(&CreatorV2<major>::name, &real::IPluginCreator::getPluginName);
  SAME_CALL(&CreatorV2<major>::version, &real::IPluginCreator::getPluginVersion);
  SAME_CALL(&CreatorV2<major>::field_names, &real::IPluginCreator::getFieldNames);
  SAME_CALL(&CreatorV2<major>::create, &real::IPluginCreator::createPlugin);
  SAME_CALL(&CreatorV2<major>::deserialize, &real::IPluginCreator::deserializePlugin);
  SAME_CALL(&CreatorV2<major>::set_name_space, &real::IPluginCreator::setPluginNamespace);
  SAME_CALL(&CreatorV2<major>::name_space, &real::IPluginCreator::getPluginNamespace);
}

TEST(TensorRtHeaders, Callbacks) {
  EXPECT_EQ(slot_count<Logger<major>>(), slot_count<real::ILogger>());
  SAME_CALL(&Logger<major>::log, &real::ILogger::log);
  EXPECT_EQ(slot_count<Profiler<major>>(), slot_count<real::IProfiler>());
  SAME_CALL(&Profiler<major>::layer_ran, &real::IProfiler::reportLayerTime);
  EXPECT_EQ(slot_count<OutputAllocator<major>>(), slot_count<real::IOutputAllocator>());
  SAME_CALL(&OutputAllocator<major>::allocate, &real::IOutputAllocator::reallocateOutput);
  SAME_CALL(&OutputAllocator<major>::shape_known, &real::IOutputAllocator::notifyShape);
#if NV_TENSORRT_MAJOR > 8 || NV_TENSORRT_MINOR > 5
  EXPECT_EQ(slot_count<LoggerFinder<major>>(), slot_count<real::ILoggerFinder>());
  SAME_CALL(&LoggerFinder<major>::find, &real::ILoggerFinder::findLogger);
#endif
#if NV_TENSORRT_MAJOR > 8
  SAME_CALL(&OutputAllocator<major>::allocate_on, &real::IOutputAllocator::reallocateOutputAsync);
  EXPECT_EQ(slot_count<ProgressMonitor>(), slot_count<real::IProgressMonitor>());
  SAME_CALL(&ProgressMonitor::phase_started, &real::IProgressMonitor::phaseStart);
  SAME_CALL(&ProgressMonitor::step_completed, &real::IProgressMonitor::stepComplete);
  SAME_CALL(&ProgressMonitor::phase_finished, &real::IProgressMonitor::phaseFinish);
#endif
}

#if NV_TENSORRT_MAJOR > 8
TEST(TensorRtHeaders, PluginV3) {
  SAME_CALL(&Versioned::language, &real::IVersionedInterface::getAPILanguage);
  SAME_CALL(&Versioned::interface_info, &real::IVersionedInterface::getInterfaceInfo);
  EXPECT_EQ(slot_count<PluginV3>(), slot_count<real::IPluginV3>());
  SAME_CALL(&PluginV3::capability, &real::IPluginV3::getCapabilityInterface);
  SAME_CALL(&PluginV3::clone, &real::IPluginV3::clone);
  EXPECT_EQ(slot_count<CoreV3>(), slot_count<real::IPluginV3OneCore>());
  SAME_CALL(&CoreV3::name, &real::IPluginV3OneCore::getPluginName);
  SAME_CALL(&CoreV3::version, &real::IPluginV3OneCore::getPluginVersion);
  SAME_CALL(&CoreV3::name_space, &real::IPluginV3OneCore::getPluginNamespace);
  EXPECT_EQ(slot_count<BuildV3>(), slot_count<real::IPluginV3OneBuild>());
  SAME_CALL(&BuildV3::configure, &real::IPluginV3OneBuild::configurePlugin);
  SAME_CALL(&BuildV3::output_types, &real::IPluginV3OneBuild::getOutputDataTypes);
  SAME_CALL(&BuildV3::output_shapes, &real::IPluginV3OneBuild::getOutputShapes);
  SAME_CALL(&BuildV3::supports_format, &real::IPluginV3OneBuild::supportsFormatCombination);
  SAME_CALL(&BuildV3::output_count, &real::IPluginV3OneBuild::getNbOutputs);
  SAME_CALL(&BuildV3::workspace_size, &real::IPluginV3OneBuild::getWorkspaceSize);
  SAME_CALL(&BuildV3::list_tactics, &real::IPluginV3OneBuild::getValidTactics);
  SAME_CALL(&BuildV3::tactic_count, &real::IPluginV3OneBuild::getNbTactics);
  SAME_CALL(&BuildV3::timing_cache_id, &real::IPluginV3OneBuild::getTimingCacheID);
  SAME_CALL(&BuildV3::combination_limit, &real::IPluginV3OneBuild::getFormatCombinationLimit);
  SAME_CALL(&BuildV3::metadata, &real::IPluginV3OneBuild::getMetadataString);
  EXPECT_EQ(slot_count<RuntimeV3>(), slot_count<real::IPluginV3OneRuntime>());
  SAME_CALL(&RuntimeV3::set_tactic, &real::IPluginV3OneRuntime::setTactic);
  SAME_CALL(&RuntimeV3::on_shape_change, &real::IPluginV3OneRuntime::onShapeChange);
  SAME_CALL(&RuntimeV3::enqueue, &real::IPluginV3OneRuntime::enqueue);
  SAME_CALL(&RuntimeV3::attach, &real::IPluginV3OneRuntime::attachToContext);
  SAME_CALL(&RuntimeV3::fields_to_serialize, &real::IPluginV3OneRuntime::getFieldsToSerialize);
  EXPECT_EQ(slot_count<CreatorV3>(), slot_count<real::IPluginCreatorV3One>());
  SAME_CALL(&CreatorV3::create, &real::IPluginCreatorV3One::createPlugin);
  SAME_CALL(&CreatorV3::field_names, &real::IPluginCreatorV3One::getFieldNames);
  SAME_CALL(&CreatorV3::name, &real::IPluginCreatorV3One::getPluginName);
  SAME_CALL(&CreatorV3::version, &real::IPluginCreatorV3One::getPluginVersion);
  SAME_CALL(&CreatorV3::name_space, &real::IPluginCreatorV3One::getPluginNamespace);
  EXPECT_EQ(slot_count<ResourceContext>(), slot_count<real::IPluginResourceContext>());
  SAME_CALL(&ResourceContext::allocator, &real::IPluginResourceContext::getGpuAllocator);
  SAME_CALL(&ResourceContext::error_recorder, &real::IPluginResourceContext::getErrorRecorder);
}
#endif

}  // namespace
}  // namespace opgraft::test
