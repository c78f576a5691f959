// On x86 processors without VNNI, ONNX Runtime's products of int8 and uint8 saturate. Those of two uint8 are exact.
#pragma once

#include "opgraft/graph.hpp"

namespace opgraft::graph {

/// Moves the int8 operands of ConvInteger, MatMulInteger, QLinearConv and QLinearMatMul, and their zero points, up by
/// 128 into uint8. The results stay the same.
Model with_unsigned_products(Model model, const PluginPaths& plugins);

}  // namespace opgraft::graph
