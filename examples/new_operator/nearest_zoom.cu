#include <opgraft/op.hpp>

using namespace opgraft::kit;

struct NearestZoom {
  static constexpr Id id{"acme", "NearestZoom", 1};
  using Dtypes = OneOf<float, Half, std::uint8_t>;
  Attr<"scale", int, AtLeast<1>> scale = 2;

  Shape<4> shape(const Shape<4>& x) const {
    auto [n, c, h, w] = x;
    return {n, c, h * scale, w * scale};
  }
  template <class Device, class T>
  void run(Device on, In<T, 4> x, Out<T, 4> y) const {
    on.each(y, [=, *this] OPGRAFT_HD(int n, int c, int h, int w) { y(n, c, h, w) = x(n, c, h / scale, w / scale); });
  }
};
OPGRAFT_OP(NearestZoom);
