#include <opgraft/op/broadcast.hpp>
#include <opgraft/op/describe.hpp>
#include <opgraft/op/shape.hpp>

#include <algorithm>

#include "kit/op/declared/call_scope.hpp"
#include "kit/op/dim_arithmetic.hpp"
#include "kit/op/refuse.hpp"

namespace opgraft::kit {

std::int64_t Dim::value() const {
  require(known(), "the shape rule needs the value of an extent that is dynamic in this model");
  return dim_.value;
}

std::string Dim::to_string() const { return known() ? std::to_string(dim_.value) : "?"; }

Dim Dim::apply(std::int32_t operation, Dim a, Dim b) {
  if (a.known() && b.known()) return op::fold(operation, a.dim_.value, b.dim_.value);

  // An extent that passes through unchanged keeps its symbol, so that ONNX keeps its name.
  const auto is = [](Dim dim, int value) { return dim.known() && dim.dim_.value == value; };
  const bool adds = operation == OPGRAFT_DIM_ADD;
  const bool multiplies = operation == OPGRAFT_DIM_MULTIPLY;
  const bool divides = operation == OPGRAFT_DIM_FLOOR_DIVIDE || operation == OPGRAFT_DIM_CEIL_DIVIDE;
  if ((adds && is(a, 0)) || (multiplies && is(a, 1))) return b;
  if (((adds || operation == OPGRAFT_DIM_SUBTRACT) && is(b, 0)) || ((multiplies || divides) && is(b, 1))) return a;
  require(!divides || !b.known() || b.dim_.value > 0, "the shape rule divides by ", b);

  const detail::CallScope* scope = detail::CallScope::current();
  require(scope != nullptr && scope->shapes() != nullptr, "a dynamic extent was used outside its shape rule");
  return Dim(scope->shapes()->apply(scope->shapes()->context, operation, a.dim_, b.dim_));
}

namespace detail {

Dim broadcast(Dim a, Dim b) {
  if (a.known()) return a.value() == 1 ? b : a;
  if (b.known()) return b.value() == 1 ? a : b;
  const opgraft_shape_call* call = CallScope::current()->shapes();
  const bool host_knows_it = call->size >= offsetof(opgraft_shape_call, last_operation) + sizeof call->last_operation &&
                             call->last_operation >= OPGRAFT_DIM_BROADCAST;
  return host_knows_it ? Dim::apply(OPGRAFT_DIM_BROADCAST, a, b) : max(a, b) * min(min(a, b), 1);
}

Shape<> broadcast_shapes(const Shapes& inputs) {
  Shape<> result = *std::ranges::max_element(inputs, {}, &Extents::rank);
  for (int axis = -1; axis >= -result.rank(); --axis) {
    Dim extent = 1;
    for (const Shape<>& input : inputs) {
      if (axis < -input.rank()) continue;
      if (!may_equal(extent, input[axis]) && !may_equal(extent, 1) && !may_equal(input[axis], 1)) {
        op::refuse("the inputs ", op::join(inputs, " and ", text<Shape<>>), " do not broadcast");
      }
      extent = broadcast(extent, input[axis]);
    }
    result[axis] = extent;
  }
  return result;
}

Shape<> common_shape(const Shapes& inputs) {
  for (const Shape<>& other : inputs) {
    require(may_equal(inputs[0], other), "the inputs must have one shape, not ", inputs[0], " and ", other);
  }
  return inputs[0];
}

Extents::Extents(std::span<const Dim> dims) {
  for (const Dim dim : dims) append(dim);
}

Extents::Extents(const opgraft_shape& shape) {
  for (int axis = 0; axis < shape.rank; ++axis) append(Dim(shape.dims[axis]));
}

Dim Extents::count() const {
  Dim product = 1;
  for (const Dim dim : *this) product = product * dim;
  return product;
}

std::string Extents::to_string() const {
  return "[" + op::join(*this, ",", [](Dim dim) { return dim.to_string(); }) + "]";
}

bool may_equal(const Extents& a, const Extents& b) {
  return std::ranges::equal(a, b, [](Dim x, Dim y) { return may_equal(x, y); });
}

void Extents::append(Dim dim) {
  require(rank_ < OPGRAFT_MAX_RANK, "a shape has at most ", int{OPGRAFT_MAX_RANK}, " axes");
  dims_[rank_++] = dim;
}

std::size_t Extents::position(int axis) const {
  require(axis >= -rank_ && axis < rank_, "the shape ", *this, " has no axis ", axis);
  return axis < 0 ? axis + rank_ : axis;
}

Shapes shape_argument(const Shapes* /*type*/, RawShapes rest) { return {rest.begin(), rest.end()}; }

}  // namespace detail
}  // namespace opgraft::kit
