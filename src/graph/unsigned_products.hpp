// On x86 processors without VNNI, ONNX Runtime's products of int8 and uint8 saturate. Those of two uint8 are exact.
#pragma once

#include <optional>

#include "opgraft/graph.hpp"

namespace opgraft::graph {

/// Moves the int8 operands of ConvInteger, MatMulInteger, QLinearConv and QLinearMatMul, and their zero points, up by
/// 128 into uint8. The results stay the same. Nothing if the model has none of those nodes.
std::optional<Model> with_unsigned_products(const Model& original, const PluginPaths& plugins);

}  // namespace opgraft::graph
