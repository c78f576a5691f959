// Compares two tensors within a tolerance that the caller chooses.
#pragma once

#include <string>

#include "opgraft/tensor.hpp"

namespace opgraft::verify {

/// Floats agree within `absolute + relative * |reference|`. Integers must be equal.
struct Tolerance {
  double absolute = 1e-3;
  double relative = 1e-3;
};

struct Comparison {
  bool agrees = false;
  std::string summary;  ///< One line for people.
};

/// The index on each axis of a row-major element.
Dims position_of(std::size_t flat, const Dims& dims);

/// NaN equals NaN. Types may differ, since TensorRT 8 narrows int64.
Comparison compare(const Tensor& reference, const Tensor& other, const Tolerance& tolerance);

/// Such as "float32 [1,4]: 0.5, 1, 2, 3", or the range and mean of more values.
std::string summarize(const Tensor& tensor);

}  // namespace opgraft::verify
