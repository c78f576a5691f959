#include "scatter_slices.hpp"

#include "../common/share.hpp"
#include "../common/unroll.hpp"

namespace opgraft::ops::scatter {

/// A row of `depth` indices names a slice by the data's first axes.
struct SliceTargets {
  const int* indices;
  int depth;
  int extents[OPGRAFT_MAX_RANK] = {};

  OPGRAFT_HD int operator()(int update) const {
    int target = 0;
    OPGRAFT_UNROLL
    for (int axis = 0; axis < OPGRAFT_MAX_RANK; ++axis) {
      if (axis == depth) break;
      const int place = place_of(indices[(update * depth) + axis], extents[axis]);
      if (place < 0) return -1;
      target = (target * extents[axis]) + place;
    }
    return target;
  }
};

template <class Device, class T>
void ScatterSlices::run(Device on, In<T> data, In<int> indices, In<T> updates, Out<T> y) const {
  if (data.size() == 0) return;
  indexable(indices.size());
  SliceTargets targets{indices.data(), static_cast<int>(indices.dim(-1))};
  for (int axis = 0; axis < targets.depth; ++axis) targets.extents[axis] = indexable(data.dim(axis));
  const std::int64_t width = targets.depth == 0 ? data.size() : data.stride(targets.depth - 1);
  apply<Device, T>(on, reduction, data, updates, y, width, targets);
}

OPGRAFT_SHARE_RUN(ScatterSlices, In<float>, In<int>, In<float>, Out<float>);
OPGRAFT_SHARE_RUN(ScatterSlices, In<Half>, In<int>, In<Half>, Out<Half>);
OPGRAFT_SHARE_RUN(ScatterSlices, In<std::int32_t>, In<int>, In<std::int32_t>, Out<std::int32_t>);
OPGRAFT_SHARE_RUN(ScatterSlices, In<std::int64_t>, In<int>, In<std::int64_t>, Out<std::int64_t>);
OPGRAFT_OP(ScatterSlices);

}  // namespace opgraft::ops::scatter
