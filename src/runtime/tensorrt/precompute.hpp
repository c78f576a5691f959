// TensorRT times every layout of each layer, also of those that only make a constant, such as a position embedding.
// In a DETR that is half of the build.
#pragma once

#include "opgraft/graph.hpp"

namespace opgraft::trt {

/// Replaces what a lowered model computes from constants alone with ONNX Runtime's result. The model stays as it is if
/// ONNX Runtime is missing or cannot run those nodes.
void precompute_constants(Model& model);

}  // namespace opgraft::trt
