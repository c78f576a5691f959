// TensorRT has no float64, and TensorRT 8 no int64: an engine takes such a model's inputs in 32 bits.
#pragma once

#include "opgraft/tensor.hpp"

namespace opgraft::trt {

constexpr bool narrows_to(DataType given, DataType taken) {
  return (given == DataType::int64 && taken == DataType::int32) ||
         (given == DataType::float64 && taken == DataType::float32);
}

/// `given` in the type of an engine's input. Any other type, or a value that does not fit, is an Error.
Tensor as_input(const TensorInfo& input, const Tensor& given);

}  // namespace opgraft::trt
