// What the rules for normalisations share.
#pragma once

#include "lower/compose.hpp"

namespace opgraft::lowering {

struct Standardized {
  Value values;
  Value mean;
  Value inverse_deviation;
};

/// (x - mean) / sqrt(variance + epsilon) over `axes`, with no Div: ONNX Runtime would fuse that form, and
/// the casts of half precision before it, into a node that it then refuses.
inline Standardized standardize(Value x, const Ints& axes, float epsilon) {
  const Value mean = reduce("ReduceMean", x, axes);
  const Value centred = x - mean;
  const Value variance = reduce("ReduceMean", apply("Pow", {centred, 2.}), axes);
  const Value inverse_deviation = apply("Reciprocal", {apply("Sqrt", {variance + epsilon})});
  return {centred * inverse_deviation, mean, inverse_deviation};
}

}  // namespace opgraft::lowering
