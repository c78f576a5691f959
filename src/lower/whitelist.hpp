// Holds a node to tensorrt/releases/operators.hpp.
#pragma once

#include "lower/site.hpp"
#include "tensorrt/releases/operators.hpp"

namespace opgraft::lowering {

/// Null if the release has no such operator.
const trt::NativeOperators* native_row(const std::string& op_type, trt::Release release);

/// The type's bit in trt::takes, or 0 if the release does not compute in it.
unsigned type_bit(DataType type, trt::Release release);

/// The tensor whose type is the one that the node computes in.
Value data_of(const Site& at);

/// Why the table does not let the node through. A type or rank that is unknown is left for TensorRT to judge.
Finding objection_to(const Site& at);

}  // namespace opgraft::lowering
