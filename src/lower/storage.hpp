// TensorRT stores int8, uint8 and float64 at an engine's boundary at most, and computes in none of them. Such a
// tensor has a twin of a wider or nearer type, which is what nodes really read. The tensor itself is still written,
// and is cleaned away unless it is an output.
#pragma once

#include "lower/compose.hpp"
#include "tensorrt/releases/release.hpp"

namespace opgraft::lowering {

/// The type itself, unless it needs a twin.
DataType computed_as(DataType type, trt::Release release);

/// The twin, or `x` if it needs none.
Value widen(Value x);
/// A tensor of `type` whose twin is `wide`, all of whose values that type can hold.
Value narrow(Value wide, DataType type);
/// What remains of integers when they are cut to `type`.
Value wrap(Value wide, DataType type);

/// The least and the greatest value of an 8-bit or 16-bit integer type. Any other is refused.
std::pair<double, double> range_of(DataType type);

/// Refuses an int8 input or output that is computed with as a number, where the release cannot do that.
void require_int8_numbers(Value x);

}  // namespace opgraft::lowering
