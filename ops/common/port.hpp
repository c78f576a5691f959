#pragma once

#include <opgraft/op.hpp>

#include <type_traits>

namespace opgraft::ops {

/// An In or an Out over `data` that is shaped like another tensor, for calling a kernel on memory of one's own.
template <class Port, class Like>
Port shaped_like(const Like& like, const void* data, bool transposed = false) {
  opgraft_tensor tensor{const_cast<void*>(data), Port::port.type, OPGRAFT_FORMAT_LINEAR, 1, like.rank(), {}};
  for (int axis = 0; axis < like.rank(); ++axis) tensor.dims[axis] = like.dim(axis);
  if (transposed) std::swap(tensor.dims[like.rank() - 2], tensor.dims[like.rank() - 1]);
  return Port({&tensor, 1});
}

}  // namespace opgraft::ops
