#pragma once

#include "opgraft/graph.hpp"

namespace opgraft::quantization {

/// Makes a half-precision model compute in float32, the only type that TensorRT 8 quantises. Its inputs and outputs
/// keep their types, and the tensors named in `kept` stay in use.
void widen_to_float32(Model& model, const Strings& kept, const PluginPaths& plugins);

}  // namespace opgraft::quantization
