// IPluginV3OneBuildV2, from TensorRT 10.3: the build capability of a plugin that works in place.
#pragma once

#include "tensorrt/abi/plugin_v3.hpp"

namespace opgraft::trt {

inline constexpr Version first_with_aliasing{10, 3, 0};

/// It has an effect only in a build with the preview feature `aliased_plugin_io`.
class AliasingBuildV3 : public BuildV3, public nvinfer1::v_2_0::IPluginV3OneBuild {
 public:
  InterfaceInfo interface_info() const noexcept override { return {"PLUGIN_V3ONE_BUILD", 2, 0}; }
  /// The input whose memory the output shares, or -1.
  virtual std::int32_t aliased_input(std::int32_t /*output*/) noexcept { return -1; }
};

}  // namespace opgraft::trt
