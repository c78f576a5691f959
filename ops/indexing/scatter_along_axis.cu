// ScatterAlongAxis: ONNX's ScatterElements, with every reduction.
#include <opgraft/op.hpp>

#include "../common/unroll.hpp"
#include "scatter.hpp"

namespace opgraft::ops::scatter {

using namespace kit;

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

struct ScatterAlongAxis : Attributes {
  static constexpr Id id{"opgraft", "ScatterAlongAxis", 1};
  static constexpr std::array input_names{"data", "indices", "updates"};
  static constexpr std::array output_names{"y"};
  static constexpr std::array examples{"B,9@0..9 int32:B,N@-9..8 B,N@0..9 N=1..40 axis=1 reduction=add"};
  using Dtypes = Numbers;

  Attr<"axis", int, AtLeast<0>> axis = 0;

  Shape<> shape(const Shape<>& data, const Shape<>& indices, const Shape<>& updates) const {
    require_axis(axis, data);
    require(indices.rank() == data.rank(), "indices ", indices, " must have the rank of data ", data);
    require(may_equal(indices, updates), "updates ", updates, " must have the shape of indices ", indices);
    for (int i = 0; i < data.rank(); ++i) {
      require(i == axis || !data[i].known() || !updates[i].known() || updates[i].value() <= data[i].value(), "updates ",
              updates, " may exceed data ", data, " only along axis ", *axis);
    }
    return data;
  }

  template <class Device, class T>
  void run(Device on, In<T> data, In<int> indices, In<T> updates, Out<T> y) const {
    if (data.size() == 0) return;
    ElementTargets targets{indices.data(), data.rank(), indexable(data.dim(axis)), indexable(data.stride(axis))};
    for (int i = 0; i < data.rank(); ++i) {
      const int own = data.rank() - 1 - i;
      targets.extents[i] = Divisor(updates.dim(own));
      targets.strides[i] = own == axis ? 0 : indexable(data.stride(own));
    }
    apply<Device, T>(on, reduction, data, updates, y, 1, targets);
  }
};
OPGRAFT_OP(ScatterAlongAxis);

}  // namespace opgraft::ops::scatter
