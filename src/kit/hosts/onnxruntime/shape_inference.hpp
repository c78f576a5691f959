#pragma once

#include <span>

#include "kit/hosts/onnxruntime/api.hpp"
#include "kit/op/operator.hpp"

namespace opgraft::hosts::onnxruntime {

/// Sets the types and shapes of a node's outputs, as far as its inputs' settle them.
void infer_outputs(const Api& api, std::span<const op::Operator> versions, const OrtShapeInferContext& node);

}  // namespace opgraft::hosts::onnxruntime
