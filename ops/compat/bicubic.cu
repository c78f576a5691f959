// TRTBicubicInterpolate: PyTorch's bicubic `interpolate`, by a factor for each axis.
#include <opgraft/op.hpp>

#include <utility>

#include "../common/index.hpp"
#include "../sampling/taps.hpp"

namespace opgraft::ops::bicubic {

using namespace kit;

/// A factor as the fraction that it was before it became a float: 20/14 must make 20 of 14, and not 19.
struct Fraction {
  std::int64_t above = 1;
  std::int64_t below = 0;

  /// The first of the continued fraction's convergents that rounds to `factor`, or the last that is small enough for
  /// TensorRT 8's 32-bit extents.
  static Fraction of(float factor) {
    constexpr double largest = 65535;
    Fraction previous{0, 1};
    Fraction current;
    for (double rest = factor; current.below == 0 || static_cast<float>(current.value()) != factor;) {
      const double whole = std::floor(rest);
      if (whole * static_cast<double>(std::max(current.above, current.below)) > largest) break;
      const auto times = static_cast<std::int64_t>(whole);
      previous =
          std::exchange(current, {(times * current.above) + previous.above, (times * current.below) + previous.below});
      rest = 1 / (rest - whole);
    }
    return current;
  }

  double value() const { return static_cast<double>(above) / static_cast<double>(below); }
};

/// Output pixel i reads the input at i * step + start.
struct Mapping {
  SampledAxis axis;
  float step;
  float start;

  OPGRAFT_HD Taps<cubic_pixels> taps(int i) const {
    return Taps<cubic_pixels>::at(fmaf(static_cast<float>(i), step, start), axis);
  }
};

template <class T>
struct Interpolate {
  const T* x;
  T* y;
  Mapping down;
  Mapping across;
  int planes;
  int share;  ///< Planes for each thread.
  Divisor pixels;
  Divisor width;

  OPGRAFT_HD void operator()(int index) const {
    const auto [part, pixel] = pixels.divide(index);
    const auto [row, column] = width.divide(pixel);
    const Taps<cubic_pixels> taps[] = {down.taps(row), across.taps(column)};
    const int first = part * share;
    const int plane_size = down.axis.extent * across.axis.extent;
    interpolate_channels<2>(taps, 1, std::min(share, planes - first), x + (first * plane_size), plane_size,
                            y + ((first * pixels.value()) + pixel), pixels.value());
  }
};

struct Bicubic {
  static constexpr Id id{"opgraft", "TRTBicubicInterpolate", 1};
  static constexpr std::array aliases{Alias{id.name, "mmdeploy"}, Alias{id.name}};
  static constexpr bool independent_rows = true;
  static constexpr std::array input_names{"x"};
  static constexpr std::array output_names{"y"};
  static constexpr std::array examples{"B,3,H,7 H=1..30 scale_factor=1.5,2 align_corners=0"};

  Attr<"scale_factor", List<float>, AtLeast<0.001>, AtMost<1000>> factors;
  Attr<"align_corners", bool> align_corners = true;
  Fraction fractions[2];

  void validate() {
    require(factors.size() == 1 || factors.size() == 2, "scale_factor must have one value or two, not ",
            factors.size());
    fractions[0] = Fraction::of(factors[0]);
    fractions[1] = Fraction::of(factors[factors.size() - 1]);
  }

  Shape<4> shape(Shape<4> x) const {
    for (int i = 0; i < 2; ++i) x[2 + i] = x[2 + i] * fractions[i].above / fractions[i].below;
    return x;
  }

  template <class T>
  Mapping mapping(int axis, const In<T, 4>& x, const Out<T, 4>& y) const {
    const SampledAxis source{float_indexable(x.dim(axis)), static_cast<int>(x.stride(axis)), Padding::border};
    const int last = float_indexable(y.dim(axis)) - 1;
    if (align_corners) return {source, last > 0 ? static_cast<float>(source.extent - 1) / last : 0, 0};
    const auto step = static_cast<float>(1 / fractions[axis - 2].value());
    return {source, step, (step - 1) / 2};
  }

  template <class Device, class T>
  void run(Device on, In<T, 4> x, Out<T, 4> y) const {
    if (indexable(y.size()) == 0) return;
    indexable(x.size());
    const auto planes = static_cast<int>(x.dim(0) * x.dim(1));
    const int share = channels_per_thread(y.size(), planes);
    on.each(divide_up(planes, share) * y.stride(1),
            Interpolate<T>{x.data(), y.data(), mapping(2, x, y), mapping(3, x, y), planes, share, Divisor(y.stride(1)),
                           Divisor(y.dim(3))});
  }
};
OPGRAFT_OP(Bicubic);

}  // namespace opgraft::ops::bicubic
