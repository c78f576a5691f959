#include "scatter_along_axis.hpp"

#include "../common/share.hpp"
#include "../common/unroll.hpp"

namespace opgraft::ops::scatter {

/// An update goes to its own position, with its index in place of one coordinate.
struct ElementTargets {
  const int* indices;
  int rank;
  int axis_extent;
  int axis_stride;
  Divisor extents[OPGRAFT_MAX_RANK] = {};  ///< Of the updates, from the last axis.
  int strides[OPGRAFT_MAX_RANK] = {};      ///< Of the data, likewise; 0 for the indexed axis.

  OPGRAFT_HD int operator()(int update) const {
    const int place = place_of(indices[update], axis_extent);
    if (place < 0) return -1;
    int target = place * axis_stride;
    OPGRAFT_UNROLL
    for (int i = 0; i < OPGRAFT_MAX_RANK; ++i) {
      if (i == rank) break;
      const auto [rest, coordinate] = extents[i].divide(update);
      target += coordinate * strides[i];
      update = rest;
    }
    return target;
  }
};

template <class Device, class T>
void ScatterAlongAxis::run(Device on, In<T> data, In<int> indices, In<T> updates, Out<T> y) const {
  if (data.size() == 0) return;
  ElementTargets targets{indices.data(), data.rank(), indexable(data.dim(axis)), indexable(data.stride(axis))};
  for (int i = 0; i < data.rank(); ++i) {
    const int own = data.rank() - 1 - i;
    targets.extents[i] = Divisor(updates.dim(own));
    targets.strides[i] = own == axis ? 0 : indexable(data.stride(own));
  }
  apply<Device, T>(on, reduction, data, updates, y, 1, targets);
}

OPGRAFT_SHARE_RUN(ScatterAlongAxis, In<float>, In<int>, In<float>, Out<float>);
OPGRAFT_SHARE_RUN(ScatterAlongAxis, In<Half>, In<int>, In<Half>, Out<Half>);
OPGRAFT_SHARE_RUN(ScatterAlongAxis, In<std::int32_t>, In<int>, In<std::int32_t>, Out<std::int32_t>);
OPGRAFT_SHARE_RUN(ScatterAlongAxis, In<std::int64_t>, In<int>, In<std::int64_t>, Out<std::int64_t>);
OPGRAFT_OP(ScatterAlongAxis);

}  // namespace opgraft::ops::scatter
