#pragma once

#include <functional>

#include "opgraft/graph.hpp"

namespace opgraft::lowering {

/// Computes a small model, which may use the built-in operators, or throws an Error. Lowering itself runs nothing.
using Evaluator = std::function<Tensors(const Model& model, const Tensors& inputs)>;

}  // namespace opgraft::lowering
