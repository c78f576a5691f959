#include <opgraft/op.hpp>

#include "../common/index.hpp"

namespace opgraft::ops {

using namespace kit;

/// Repeats a constant, such as SSD's priors, for each image of a batch.
struct BatchTile {
  static constexpr Id id{"opgraft", "BatchTilePlugin_TRT", 1};
  static constexpr std::array aliases{Alias{id.name, "", 11}, Alias{id.name, "TRT", 11}};
  static constexpr std::array input_names{"batch", "x"};
  static constexpr std::array output_names{"y"};
  static constexpr std::array examples{"B,3 1,2,N,1 N=1..50"};

  static Shape<> shape(const Shape<>& batch, Shape<> x) {
    require(batch.rank() > 0, "batch must have an axis");
    require(x.rank() > 0 && may_equal(x[0], 1), "x must be [1,...], not ", x);
    x[0] = batch[0];
    return x;
  }

  template <class Device, class T>
  void run(Device on, In<T> /*batch*/, In<T> x, Out<T> y) const {
    const Divisor size(x.size());
    const T* from = x.data();
    T* to = y.data();
    on.each(indexable(y.size()), [=] OPGRAFT_HD(int i) { to[i] = from[size.divide(i).remainder]; });
  }
};
OPGRAFT_OP(BatchTile);

}  // namespace opgraft::ops
