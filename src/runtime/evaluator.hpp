#pragma once

#include "opgraft/graph.hpp"

namespace opgraft::runtime {

/// What lowering is lent for its proofs: one run in ONNX Runtime.
Tensors evaluate_on_cpu(const Model& model, const Tensors& inputs);

}  // namespace opgraft::runtime
