// PoolRois: ONNX's MaxRoiPool.
#include <opgraft/op.hpp>

#include "../common/arithmetic.hpp"
#include "../common/index.hpp"

namespace opgraft::ops::pool_rois {

using namespace kit;

struct Range {
  int begin;
  int end;
};

/// The pixels under one of `bins` equal parts of a RoI, whose two ends both count.
OPGRAFT_HD inline Range pixels_of(float from, float to, int bin, int bins, int extent) {
  const float start = roundf(from);
  const float bin_size = fmaxf(roundf(to) - start + 1, 1) / static_cast<float>(bins);
  const auto edge = [&](float offset) {
    return static_cast<int>(clamped(start + offset, 0, static_cast<float>(extent)));
  };
  return {edge(floorf(static_cast<float>(bin) * bin_size)), edge(ceilf(static_cast<float>(bin + 1) * bin_size))};
}

struct PoolRois {
  static constexpr Id id{"opgraft", "PoolRois", 1};
  static constexpr std::array input_names{"x", "rois"};
  static constexpr std::array output_names{"y"};
  static constexpr std::array examples{"2,C,12,16 R,5@0..1.9 R=1..40 output_height=3 output_width=2 spatial_scale=8"};
  using Dtypes = FloatsAndCoordinates;

  Attr<"output_height", int, AtLeast<1>, AtMost<1024>> output_height = 1;
  Attr<"output_width", int, AtLeast<1>, AtMost<1024>> output_width = 1;
  Attr<"spatial_scale", float> spatial_scale = 1.F;

  Shape<4> shape(const Shape<4>& x, const Shape<2>& rois) const {
    require(may_equal(rois[1], 5), "rois must be [R,5], not ", rois);
    return {rois[0], x[1], *output_height, *output_width};
  }

  template <class Device, class T, class Coordinate>
  void run(Device on, In<T, 4> x, In<Coordinate, 2> rois, Out<T, 4> y) const {
    const int images = float_indexable(x.dim(0));
    const int height = float_indexable(x.dim(2));
    const int width = float_indexable(x.dim(3));
    on.each(y, [=, *this] OPGRAFT_HD(int roi, int channel, int row, int column) {
      const auto corner = [&](int i) { return rois(roi, 1 + i) * spatial_scale; };
      const int image = place_of(static_cast<int>(clamped(rois(roi, 0), -0x1p30F, 0x1p30F)), images);
      const Range rows = pixels_of(corner(1), corner(3), row, output_height, height);
      const Range columns = pixels_of(corner(0), corner(2), column, output_width, width);
      const bool empty = image < 0 || rows.begin >= rows.end || columns.begin >= columns.end;
      float largest = empty ? 0 : -INFINITY;
      for (int i = rows.begin; !empty && i < rows.end; ++i) {
        const T* line = &x(image, channel, i, 0);
        for (int j = columns.begin; j < columns.end; ++j) {
          if (exceeds<float>(line[j], largest)) largest = line[j];
        }
      }
      y(roi, channel, row, column) = largest;
    });
  }
};
OPGRAFT_OP(PoolRois);

}  // namespace opgraft::ops::pool_rois
