// GatherTopk: MMDeploy's x[batch, indices], with which its detectors keep their best candidates.
#include <opgraft/op.hpp>

#include "../common/index.hpp"
#include "indices.hpp"

namespace opgraft::ops::gather_topk {

using namespace kit;

template <class T>
struct Gather {
  const T* data;
  Indices indices;
  T* y;
  int rows;
  int batch_stride;  ///< In rows; 0 if one batch serves all.
  Divisor picks;
  Divisor width;

  OPGRAFT_HD void operator()(int index) const {
    const auto [pick, column] = width.divide(index);
    const int row = place_of(indices[pick], rows);
    y[index] = row < 0 ? T{} : data[(((picks.divide(pick).quotient * batch_stride) + row) * width.value()) + column];
  }
};

struct GatherTopk {
  static constexpr Id id{"opgraft", "GatherTopk", 1};
  static constexpr std::array aliases{Alias{id.name, "mmdeploy"}, Alias{id.name}};
  static constexpr std::array input_names{"data", "indices"};
  static constexpr std::array output_names{"y"};
  static constexpr std::array examples{"B,9,E@0..9 int32:B,K@-9..8 K=1..40 E=1..9"};
  using Dtypes = NumbersAndIndices;

  static Shape<> shape(Shape<> data, const Shape<>& indices) {
    bool fits = indices.rank() >= 1 && indices.rank() <= data.rank();
    bool is_shared = fits;
    for (int axis = 0; is_shared && axis < indices.rank() - 1; ++axis) is_shared = may_equal(data[axis], 1);
    for (int axis = 0; fits && axis < indices.rank() - 1; ++axis) fits = may_equal(data[axis], indices[axis]);
    require(fits || is_shared, "data ", data, " and indices ", indices, " must be [A...,N,E...] and [A...,K]");
    for (int axis = 0; axis < indices.rank(); ++axis) data[axis] = indices[axis];
    return data;
  }

  template <class Device, class T, class Index>
  void run(Device on, In<T> data, In<Index> indices, Out<T> y) const {
    if (indexable(y.size()) == 0) return;
    const int axis = std::max(indices.rank() - 1, 0);
    const int rows = indexable(data.dim(axis));
    const bool is_shared = indexable(data.size()) == rows * data.stride(axis);
    on.each(y.size(), Gather<T>{data.data(), Indices::of(indices.data()), y.data(), rows, is_shared ? 0 : rows,
                                Divisor(indices.dim(axis)), Divisor(y.stride(axis))});
  }
};
OPGRAFT_OP(GatherTopk);

}  // namespace opgraft::ops::gather_topk
