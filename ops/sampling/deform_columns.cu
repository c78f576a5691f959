// DeformColumns: the samples of a deformable convolution. A 1x1 convolution of them is ONNX's DeformConv.
#include <opgraft/op.hpp>

#include "../common/index.hpp"
#include "taps.hpp"

namespace opgraft::ops::deform_columns {

using namespace kit;

struct Direction {
  SampledAxis axis;
  int stride;
  int pad;
  int dilation;

  OPGRAFT_HD Taps<linear_pixels> taps(int output, int tap, float offset) const {
    const std::int64_t base = (std::int64_t{output} * stride) - pad + (std::int64_t{tap} * dilation);
    return Taps<linear_pixels>::at(static_cast<float>(base) + offset, axis);
  }
};

/// A thread takes one tap at one point, for a share of one group's channels.
template <class T>
struct Sample {
  const T* x;
  const T* offsets;
  const T* mask;  ///< May be null.
  T* columns;
  Direction down;
  Direction across;
  int group_channels;
  int share;
  Divisor points;
  Divisor output_width;
  Divisor kernel_size;
  Divisor kernel_width;
  Divisor shares;

  OPGRAFT_HD void operator()(int index) const {
    const auto [plane, point] = points.divide(index);
    const auto [rest, tap] = kernel_size.divide(plane);
    const auto [group, part] = shares.divide(rest);  // Groups are counted through the batch.
    const auto [row, column] = output_width.divide(point);
    const auto [tap_row, tap_column] = kernel_width.divide(tap);

    const int field = (group * kernel_size.value()) + tap;
    const T* offset = offsets + ((2 * field * points.value()) + point);
    const Taps<linear_pixels> taps[] = {down.taps(row, tap_row, offset[0]),
                                        across.taps(column, tap_column, offset[points.value()])};
    const float gain = mask == nullptr ? 1.F : static_cast<float>(mask[(field * points.value()) + point]);

    const int first = part * share;
    const int channel = (group * group_channels) + first;
    const int plane_size = down.axis.extent * across.axis.extent;
    interpolate_channels<2>(taps, gain, std::min(share, group_channels - first), x + (channel * plane_size), plane_size,
                            columns + ((((channel * kernel_size.value()) + tap) * points.value()) + point),
                            kernel_size.value() * points.value());
  }
};

struct DeformColumns {
  static constexpr Id id{"opgraft", "DeformColumns", 1};
  static constexpr std::array input_names{"x", "offset", "mask"};
  static constexpr std::array output_names{"columns"};
  static constexpr std::array examples{"B,6,H,7 B,24,H,6@-2..2 B,12,H,6 H=1..30 kernel_shape=3,2 pads=1,0"};

  using Pair = std::array<int, 2>;
  Attr<"kernel_shape", Pair, AtLeast<1>, AtMost<16384>> kernel_shape = {3, 3};
  Attr<"strides", Pair, AtLeast<1>> strides = {1, 1};
  Attr<"pads", Pair, AtLeast<0>> pads = {0, 0};
  Attr<"dilations", Pair, AtLeast<1>> dilations = {1, 1};

  int kernel_size() const { return kernel_shape[0] * kernel_shape[1]; }

  Shape<4> shape(const Shape<4>& x, const Shape<4>& offset, const std::optional<Shape<4>>& mask) const {
    const auto [images, fields, height, width] = offset;
    require(may_equal(images, x[0]), "offset ", offset, " must have the batch of x ", x);
    if (fields.known()) {
      const std::int64_t groups = fields.value() / (2 * kernel_size());
      require(groups > 0 && fields.value() == groups * 2 * kernel_size(), "offset ", offset, " must have ",
              2 * kernel_size(), " channels for each group");
      require(may_equal(x[1] % groups, 0), "the channels of x ", x, " must divide into ", groups, " groups");
    }
    const Shape<4> per_tap{images, fields / 2, height, width};
    if (mask) require(may_equal(*mask, per_tap), "mask must be ", per_tap, ", not ", *mask);
    return {x[0], x[1] * kernel_size(), height, width};
  }

  template <class Device, class T>
  void run(Device on, In<T, 4> x, In<T, 4> offset, OptionalIn<T, 4> mask, Out<T, 4> columns) const {
    if (indexable(columns.size()) == 0) return;
    indexable(x.size());
    indexable(offset.size());
    const auto group_channels = static_cast<int>(x.dim(1) / (offset.dim(1) / (2 * kernel_size())));
    const int share = channels_per_thread(columns.size(), group_channels);
    const int shares = divide_up(group_channels, share);
    const auto direction = [&](int i) {
      const SampledAxis axis{float_indexable(x.dim(2 + i)), static_cast<int>(x.stride(2 + i))};
      return Direction{axis, strides[i], pads[i], dilations[i]};
    };
    on.each(columns.size() / group_channels * shares,
            Sample<T>{x.data(), offset.data(), mask.data(), columns.data(), direction(0), direction(1), group_channels,
                      share, Divisor(columns.stride(1)), Divisor(columns.dim(3)), Divisor(kernel_size()),
                      Divisor(kernel_shape[1]), Divisor(shares)});
  }
};
OPGRAFT_OP(DeformColumns);

}  // namespace opgraft::ops::deform_columns
