// An operator for each of broadcasting, a shape input, an output whose size depends on the data, and an update in
// place.
#include <opgraft/op.hpp>

namespace acme {

using namespace opgraft::kit;

struct Blend {
  static constexpr Id id{"acme", "Blend", 1};
  OPGRAFT_HD float operator()(float from, float to, float weight) const { return from + (weight * (to - from)); }
};
OPGRAFT_OP(Blend);

/// Crops or pads the bottom and the right of each picture.
struct FitTo {
  static constexpr Id id{"acme", "FitTo", 1};
  static constexpr std::array input_names{"x", "size"};
  static constexpr std::array examples{"B,3,8,8 shape:H,12 H=1..16"};

  Shape<4> shape(const Shape<4>& x, const Shape<2>& size) const { return {x[0], x[1], size[0], size[1]}; }
  template <class Device, class T>
  void run(Device on, In<T, 4> x, ShapeIn<2> /*size*/, Out<T, 4> y) const {
    on.each(y, [=] OPGRAFT_HD(int n, int c, int h, int w) {
      y(n, c, h, w) = h < x.dim(2) && w < x.dim(3) ? x(n, c, h, w) : T(0);
    });
  }
};
OPGRAFT_OP(FitTo);

/// The rows whose first element is above a threshold. One thread does it all, which suits a short list.
struct RowsAbove {
  static constexpr Id id{"acme", "RowsAbove", 1};
  static constexpr std::array output_names{"kept", "count"};
  Attr<"threshold", float> threshold = 0.5F;

  Shape<2> shape(const Shape<2>& rows) const { return rows; }
  template <class Device, class T>
  void run(Device on, In<T, 2> rows, CountedOut<T, 2> kept, RowCount count) const {
    on.each(1, [=, *this] OPGRAFT_HD(std::int64_t) {
      for (int row = 0; row < rows.dim(0) && rows.dim(1) > 0; ++row) {
        if (!(rows(row, 0) > threshold)) continue;
        for (int column = 0; column < rows.dim(1); ++column) kept(count(), column) = rows(row, column);
        ++count();
      }
    });
  }
};
OPGRAFT_OP(RowsAbove);

/// Writes one row into each sequence of a cache.
struct WriteRow {
  static constexpr Id id{"acme", "WriteRow", 1};
  static constexpr std::array input_names{"cache", "row", "at"};
  static constexpr std::array examples{"B,9,N B,N int32:B@0..9 N=1..70"};

  void shape(const Shape<3>& cache, const Shape<2>& row, const Shape<1>& at) const {
    require(may_equal(row, Shape{cache[0], cache[2]}) && may_equal(at[0], cache[0]), "they do not fit ", cache);
  }
  template <class Device, class T>
  void run(Device on, InOut<T, 3> cache, In<T, 2> row, In<std::int32_t, 1> at) const {
    on.each(row, [=] OPGRAFT_HD(int b, int c) {
      if (at(b) >= 0 && at(b) < cache.dim(1)) cache(b, at(b), c) = row(b, c);
    });
  }
};
OPGRAFT_OP(WriteRow);

}  // namespace acme
