// The scatters under ONNX's names in other domains, as plugin nodes have them.
#include "../common/port.hpp"
#include "../indexing/scatter_along_axis.hpp"
#include "../indexing/scatter_slices.hpp"
#include "indices.hpp"

namespace opgraft::ops::scatter {

struct NarrowIndices {
  Indices from;
  int* to;

  OPGRAFT_HD void operator()(int i) const { to[i] = from[i]; }
};

template <class Device, class Index>
In<int> as_int32(Device& on, const In<Index>& indices) {
  if constexpr (std::is_same_v<Index, int>) {
    return indices;
  } else {
    int* narrow = on.workspace.template take<int>(indices.size());
    on.each(indexable(indices.size()), NarrowIndices{Indices::of(indices.data()), narrow});
    return shaped_like<In<int>>(indices, narrow);
  }
}

template <class Standard>
struct ScatterNode {
  static constexpr std::array input_names{"data", "indices", "updates"};
  static constexpr std::array output_names{"y"};
  using Dtypes = NumbersAndIndices;

  Attr<"reduction", std::string_view> reduction = "none";

  Standard standard() const {
    Standard op;
    op.reduction_name = reduction;
    op.validate();
    return op;
  }

  void validate() const { standard(); }

  static std::size_t workspace(const Shape<>& data, const Shape<>& indices) {
    return Workspace::bytes<int>(indices.count()) + Standard::workspace(data);
  }
};

struct MmdeployScatter : ScatterNode<ScatterSlices> {
  static constexpr Id id{"opgraft", "TRTScatterND", 1};
  static constexpr std::array aliases{Alias{"ScatterND", "mmdeploy", never}, Alias{"ScatterND", "mmcv", never}};
  static constexpr auto examples = ScatterSlices::examples;

  static Shape<> shape(const Shape<>& data, const Shape<>& indices, const Shape<>& updates) {
    return ScatterSlices::shape(data, indices, updates);
  }

  template <class Device, class T, class Index>
  void run(Device on, In<T> data, In<Index> indices, In<T> updates, Out<T> y) const {
    const In<int> narrow = as_int32<Device, Index>(on, indices);
    standard().run(on, data, narrow, updates, y);
  }
};
OPGRAFT_OP(MmdeployScatter);

struct NvidiaScatter : ScatterNode<ScatterAlongAxis> {
  static constexpr Id id{"opgraft", "ScatterElements_TRT", 1};
  static constexpr std::array aliases{Alias{"ScatterElements", "TRT", never},
                                      Alias{"ScatterElements", "trt.plugins", never}};
  static constexpr std::array examples{"B,9@0..9 int32:B,N@-9..8 B,N@0..9 N=1..40 axis=-1 reduction=max"};

  Attr<"axis", int> axis = 0;

  ScatterAlongAxis for_rank(int rank) const {
    require(axis >= -rank, "axis ", axis, " is not one of ", rank);
    ScatterAlongAxis op = standard();
    op.axis = axis < 0 ? axis + rank : *axis;
    return op;
  }

  Shape<> shape(const Shape<>& data, const Shape<>& indices, const Shape<>& updates) const {
    return for_rank(data.rank()).shape(data, indices, updates);
  }

  template <class Device, class T, class Index>
  void run(Device on, In<T> data, In<Index> indices, In<T> updates, Out<T> y) const {
    const In<int> narrow = as_int32<Device, Index>(on, indices);
    for_rank(data.rank()).run(on, data, narrow, updates, y);
  }
};
OPGRAFT_OP(NvidiaScatter);

}  // namespace opgraft::ops::scatter
