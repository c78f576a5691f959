// ScatterSlices: ONNX's ScatterND, with every reduction.
#include <opgraft/op.hpp>

#include "../common/unroll.hpp"
#include "scatter.hpp"

namespace opgraft::ops::scatter {

using namespace kit;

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

struct ScatterSlices : Attributes {
  static constexpr Id id{"opgraft", "ScatterSlices", 1};
  static constexpr std::array input_names{"data", "indices", "updates"};
  static constexpr std::array output_names{"y"};
  static constexpr std::array examples{"5,5,C@0..9 int32:N,2@-5..4 N,C@0..9 N=1..60 C=1..40"};
  using Dtypes = Numbers;

  static Shape<> shape(const Shape<>& data, const Shape<>& indices, const Shape<>& updates) {
    const int batch_axes = indices.rank() - 1;
    const int depth = batch_axes + data.rank() - updates.rank();
    bool fits = batch_axes >= 0 && depth >= 0 && depth <= data.rank() && may_equal(indices[-1], depth);
    for (int i = 0; fits && i < updates.rank(); ++i) {
      fits = may_equal(updates[i], i < batch_axes ? indices[i] : data[depth + i - batch_axes]);
    }
    require(fits, "updates ", updates, " must hold a slice of data ", data, " for each row of indices ", indices);
    return data;
  }

  template <class Device, class T>
  void run(Device on, In<T> data, In<int> indices, In<T> updates, Out<T> y) const {
    if (data.size() == 0) return;
    indexable(indices.size());
    SliceTargets targets{indices.data(), static_cast<int>(indices.dim(-1))};
    for (int axis = 0; axis < targets.depth; ++axis) targets.extents[axis] = indexable(data.dim(axis));
    const std::int64_t width = targets.depth == 0 ? data.size() : data.stride(targets.depth - 1);
    apply<Device, T>(on, reduction, data, updates, y, width, targets);
  }
};
OPGRAFT_OP(ScatterSlices);

}  // namespace opgraft::ops::scatter
