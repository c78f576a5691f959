// How the values of a shape input travel: as the extents of an empty tensor, so that 5 and 7 are a [0,5,7].
//
// TensorRT 8 shows a plugin no values, and later releases show them to its shape rule alone. Extents reach every call
// of every release, so lowering writes this carrier into the graph, and the other hosts make one from the values.
#pragma once

#include <span>

#include "kit/op/operator.hpp"

namespace opgraft::op {

/// A builder may not have worked out that the first extent is 0.
inline bool is_carrier(const Shape& shape) { return shape.size() > 1 && shape[0] <= 0; }

/// Each refuses what the operator's input `position` cannot be. This one takes known values, none negative.
Shape carrier_of(const Operator& op, std::size_t position, std::span<const std::int64_t> values);
/// For an input of this shape whose values are not known. Nothing if their number is not known either.
std::optional<Shape> unknown_carrier(const Operator& op, std::size_t position, const Shape& shape);
/// The reverse.
Shape carried_values(const Operator& op, std::size_t position, const Shape& carrier);

/// Replaces each shape input, which is in host memory, with its carrier.
void carry_shape_inputs(const Operator& op, std::span<Tensor> inputs);

}  // namespace opgraft::op
