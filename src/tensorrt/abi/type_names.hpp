// Empty bases that give our classes the run-time type names of TensorRT's, in case a host uses dynamic_cast.
// They occupy no bytes and no slots. A source file cannot include both this folder and NVIDIA's headers.
#pragma once

namespace nvinfer1 {

struct IPluginV2 {};
struct IPluginV2Ext : IPluginV2 {};
struct IPluginV2DynamicExt : IPluginV2Ext {};
struct IPluginCreator {};
struct ILogger {};
struct ILoggerFinder {};
struct IOutputAllocator {};
struct IProfiler {};
struct IVersionedInterface {};

namespace v_1_0 {

struct IPluginV3 : IVersionedInterface {};
struct IPluginCapability : IVersionedInterface {};
struct IPluginV3OneCore : IPluginCapability {};
struct IPluginV3OneBuild : IPluginCapability {};
struct IPluginV3OneRuntime : IPluginCapability {};
struct IPluginCreatorInterface : IVersionedInterface {};
struct IPluginCreator : IPluginCreatorInterface {};
struct IPluginCreatorV3One : IPluginCreatorInterface {};
struct IProgressMonitor : IVersionedInterface {};
struct IOutputAllocator : IVersionedInterface {};
struct IProfiler : IVersionedInterface {};
struct ILogger : IVersionedInterface {};
struct ILoggerFinder : IVersionedInterface {};

}  // namespace v_1_0

namespace v_2_0 {

struct IPluginV3OneBuild {};  // Its base comes with BuildV3.

}  // namespace v_2_0
}  // namespace nvinfer1
