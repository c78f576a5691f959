// Divide: ONNX's Div, correctly rounded.
#include <opgraft/op.hpp>

#include "../common/broadcast.hpp"

namespace opgraft::ops::divide {

using namespace kit;

struct Element {
  const float* a;
  const float* b;
  float* y;
  Broadcast offsets;

  OPGRAFT_HD void operator()(int index) const {
    const Broadcast::Offsets from = offsets(index);
    y[index] = a[from.a] / b[from.b];
  }
};

struct Divide {
  static constexpr Id id{"opgraft", "Divide", 1};
  static constexpr std::array input_names{"a", "b"};
  static constexpr std::array output_names{"y"};
  static constexpr std::array examples{"B,1,N B,3,1@1..9 N=1..300"};
  using Dtypes = OneOf<float>;

  static Shape<> shape(const Shape<>& a, const Shape<>& b) { return broadcast_shape(a, b, a.rank()); }

  template <class Device, class T>
  void run(Device on, In<T> a, In<T> b, Out<T> y) const {
    if (indexable(y.size()) == 0) return;
    on.each(y.size(), Element{a.data(), b.data(), y.data(), Broadcast(a, b, y, y.rank())});
  }
};
OPGRAFT_OP(Divide);

}  // namespace opgraft::ops::divide
