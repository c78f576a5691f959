// IPluginV3OneBuildV2, from TensorRT 10.3: the build capability of a plugin that works in place.
#pragma once

#include "tensorrt/abi/plugin_v3.hpp"

namespace opgraft::trt {

class AliasingBuildV3 : public BuildV3 {
 public:
  InterfaceInfo interface_info() const noexcept override { return {"PLUGIN_V3ONE_BUILD", 2, 0}; }
  /// The input whose memory the output shares, or -1.
  virtual std::int32_t aliased_input(std::int32_t /*output*/) noexcept { return -1; }
};

}  // namespace opgraft::trt
