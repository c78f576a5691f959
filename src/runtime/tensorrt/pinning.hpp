// Before TensorRT 11, a builder that may use a reduced precision may use it for any layer that is not pinned.
#pragma once

#include "tensorrt/abi/handle.hpp"

namespace opgraft::trt {

/// Makes a layer that gives float32 data compute and store it in float32, and leaves any other layer alone.
/// Returns whether it did. The builder must then be told to obey.
bool pin_to_float32(Handle layer);

}  // namespace opgraft::trt
