// Faulty operators written with the kit. They have no examples.
#include <opgraft/op.hpp>

namespace faulty {

using namespace opgraft::kit;

/// Doubles its input. With `tile` above 1, the CUDA kernel forgets the elements after the last whole tile.
struct Double {
  static constexpr Id id{"acme", "Double", 1};
  using Dtypes = OneOf<float, Half>;
  Attr<"tile", int, AtLeast<1>> tile = 1;

  static Shape<1> shape(const Shape<1>& x) { return x; }
  template <class T>
  static void cpu(Cpu on, In<T, 1> x, Out<T, 1> y) {
    on.each(y, [=](int i) { y(i) = T(2 * static_cast<float>(x(i))); });
  }
#ifdef __CUDACC__
  template <class T>
  void cuda(Cuda on, In<T, 1> x, Out<T, 1> y) const {
    const auto covered = static_cast<int>(x.size()) / tile * tile;
    on.each(y, [=] OPGRAFT_HD(int i) {
      if (i < covered) y(i) = T(2 * static_cast<float>(x(i)));
    });
  }
#endif
};
OPGRAFT_OP(Double);

/// Copies its input, and `extra` elements more or fewer.
struct Copy {
  static constexpr Id id{"acme", "Copy", 1};
  using Dtypes = OneOf<float>;
  Attr<"extra", int> extra = 0;

  static Shape<1> shape(const Shape<1>& x) { return x; }
  template <class T>
  void cpu(Cpu /*on*/, In<T, 1> x, Out<T, 1> y) const {
    for (std::int64_t i = 0; x.size() > 0 && i < x.size() + extra; ++i) y.data()[i] = x.data()[i];
  }
};
OPGRAFT_OP(Copy);

/// Correct, in a type that TensorRT 8 lacks.
struct Invert {
  static constexpr Id id{"acme", "Invert", 1};
  using Dtypes = OneOf<std::int64_t>;

  static Shape<1> shape(const Shape<1>& x) { return x; }
  template <class Device, class T>
  void run(Device on, In<T, 1> x, Out<T, 1> y) const {
    on.each(y, [=] OPGRAFT_HD(int i) { y(i) = ~x(i); });
  }
};
OPGRAFT_OP(Invert);

}  // namespace faulty
