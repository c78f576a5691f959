// Operator libraries in TensorRT's plugin registry, which serves the whole process and keeps the first of each name.
#pragma once

#include <cstdint>
#include <optional>

#include "opgraft/operator_library.hpp"
#include "tensorrt/abi/symbols.hpp"

namespace opgraft {

/// Null if the library lacks it.
template <class Signature>
Signature* exported(const OperatorLibrary& library, const trt::Symbol<Signature>& symbol) {
  return reinterpret_cast<Signature*>(library.symbol(symbol.name));
}

/// Registers with every TensorRT in the process, and takes over any name that the built-in library holds there.
/// Returns how many TensorRTs there are, -1 if another library keeps one of the names, or nothing for a hand-written
/// library.
std::optional<std::int32_t> register_with_tensorrt(const OperatorLibrary& library);

}  // namespace opgraft
