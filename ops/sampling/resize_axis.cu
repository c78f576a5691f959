// ResizeAxis: ONNX's Resize along one axis. Every mode is separable, so one for each axis makes a whole Resize.
#include <opgraft/op.hpp>

#include "../common/choice.hpp"
#include "../common/index.hpp"
#include "taps.hpp"

namespace opgraft::ops::resize_axis {

using namespace kit;

enum class Mode : std::uint8_t { nearest, linear, cubic };
enum class Rounding : std::uint8_t { half_down, half_up, down, up };
enum class Mapping : std::uint8_t { half_pixel, symmetric, pytorch, corners, asymmetric, tf_nearest, crop };

struct Settings {
  Mode mode = Mode::nearest;
  Rounding rounding = Rounding::half_down;
  Mapping mapping = Mapping::half_pixel;
  bool antialias = false;
  bool exclude_outside = false;
  float cubic_a = 0;
  float roi_start = 0;
  float roi_end = 1;
  float extrapolation = 0;

  /// Where an output lies in the input. The order of operations is ONNX Runtime's, so that ties fall alike.
  OPGRAFT_HD float position(float output, float scale, float in, float out) const {
    switch (mapping) {
      case Mapping::symmetric: return (in / 2 * (1 - (out / (scale * in)))) + ((output + 0.5F) / scale) - 0.5F;
      case Mapping::pytorch: return out > 1 ? ((output + 0.5F) / scale) - 0.5F : 0;
      case Mapping::corners: return out > 1 ? output * (in - 1) / (out - 1) : 0;
      case Mapping::asymmetric: return output / scale;
      case Mapping::tf_nearest: return (output + 0.5F) / scale;
      case Mapping::crop:
        return out > 1 ? (roi_start * (in - 1)) + (output * (roi_end - roi_start) * (in - 1) / (out - 1))
                       : 0.5F * (roi_start + roi_end) * (in - 1);
      default: return ((output + 0.5F) / scale) - 0.5F;
    }
  }

  OPGRAFT_HD float nearest(float position) const {
    const float below = floorf(position);
    const float fraction = position - below;
    switch (rounding) {
      case Rounding::half_down: return fraction > 0.5F ? below + 1 : below;
      case Rounding::half_up: return fraction >= 0.5F ? below + 1 : below;
      case Rounding::down: return below;
      default: return ceilf(position);
    }
  }

  OPGRAFT_HD float radius() const { return mode == Mode::cubic ? 2 : 1; }

  OPGRAFT_HD float weight(float distance) const {
    if (distance >= radius()) return 0;
    return mode == Mode::cubic ? cubic_weight(distance, cubic_a) : 1 - distance;
  }
};

/// Lines that share a thread's weights.
inline constexpr int bundle = 4;

/// A thread makes one place of `bundle` lines that lie far apart, so that neighbouring threads write neighbours.
template <class T>
struct Resample : Settings {
  const T* x;
  T* y;
  const float* given_scale;  ///< May be null.
  float fixed_scale;
  Lines from;
  Lines to;
  Divisor places;
  Divisor columns;  ///< A thread's lines are these many apart if the lines are of one outer index,
  int line_step;    ///< and in any case these many.

  OPGRAFT_HD void operator()(int index) const {
    const auto [rest, column] = columns.divide(index);
    const auto [outer, place] = places.divide(rest);
    const int first_line = (outer * from.stride.value()) + column;
    int lines[bundle];
    OPGRAFT_UNROLL
    for (int i = 0; i < bundle; ++i) {  // Past the end, a thread repeats its first line.
      lines[i] = i * line_step < from.count - first_line ? first_line + (i * line_step) : first_line;
    }
    T results[bundle] = {};
    resample(place, lines, results);
    OPGRAFT_UNROLL
    for (int i = 0; i < bundle; ++i) y[to.offset(lines[i], place)] = results[i];
  }

 private:
  OPGRAFT_HD void resample(int place, const int* lines, T* results) const {
    const auto in = static_cast<float>(from.length);
    const auto out = static_cast<float>(to.length);
    const float wanted = given_scale == nullptr ? fixed_scale : *given_scale;
    const float scale = wanted > 0 ? wanted : out / in;
    const float centre = clamped(position(static_cast<float>(place), scale, in, out), -0x1p29F, 0x1p29F);

    if (from.length == 0 || (mapping == Mapping::crop && (centre < 0 || centre > in - 1))) {
      OPGRAFT_UNROLL
      for (int i = 0; i < bundle; ++i) results[i] = static_cast<T>(extrapolation);
    } else if (mode == Mode::nearest) {
      const auto source = static_cast<int>(clamped(nearest(centre), 0, in - 1));
      OPGRAFT_UNROLL
      for (int i = 0; i < bundle; ++i) results[i] = x[from.offset(lines[i], source)];
    } else if constexpr (!std::is_integral_v<T>) {
      // A scale far below what the extents imply would make the filter's width, and so the time, unbounded.
      filter(centre, antialias ? fminf(fmaxf(scale, out / (4 * in)), 1) : 1, lines, results);
    }
  }

  OPGRAFT_HD void filter(float centre, float sharpness, const int* lines, T* results) const {
    int origins[bundle];
    float sums[bundle] = {};
    OPGRAFT_UNROLL
    for (int i = 0; i < bundle; ++i) origins[i] = from.offset(lines[i]);

    const float whole = floorf(centre);
    const float fraction = centre - whole;
    const float reach = radius() / sharpness;
    const auto end = static_cast<int>(ceilf(fraction + reach));
    float total = 0;
    for (int step = static_cast<int>(floorf(fraction - reach)) + 1; step < end; ++step) {
      const int tap = static_cast<int>(whole) + step;
      const int source = std::clamp(tap, 0, from.length - 1);
      const float share = weight(fabsf(static_cast<float>(step) - fraction) * sharpness);
      if (share == 0 || (exclude_outside && tap != source)) continue;
      total += share;
      OPGRAFT_UNROLL
      for (int i = 0; i < bundle; ++i) {
        sums[i] = multiply_add(share, x[origins[i] + (source * from.stride.value())], sums[i]);
      }
    }
    const float gain = (antialias || exclude_outside) && total != 0 ? 1 / total : 1;
    OPGRAFT_UNROLL
    for (int i = 0; i < bundle; ++i) results[i] = gain * sums[i];
  }
};

struct ResizeAxis {
  static constexpr Id id{"opgraft", "ResizeAxis", 1};
  static constexpr std::array input_names{"x", "like", "given_scale"};
  static constexpr std::array output_names{"y"};
  static constexpr std::array examples{"B,H,5 int32:N 1@0.3..0.6 H=1..60 N=1..20 axis=1 mode=cubic antialias=1"};
  using Dtypes = Numbers;

  Attr<"axis", int, AtLeast<0>> axis = 0;
  Attr<"size", int, AtLeast<0>> size = 0;
  Attr<"scale", float, AtLeast<0>> scale = 0.F;
  Attr<"mode", std::string_view> mode = "nearest";
  Attr<"coordinate_transformation_mode", std::string_view> mapping = "half_pixel";
  Attr<"nearest_mode", std::string_view> rounding = "round_prefer_floor";
  Attr<"antialias", bool> antialias = false;
  Attr<"cubic_coeff_a", float> cubic_a = -0.75F;
  Attr<"exclude_outside", bool> exclude_outside = false;
  Attr<"extrapolation_value", float> extrapolation = 0.F;
  Attr<"roi_start", float> roi_start = 0.F;
  Attr<"roi_end", float> roi_end = 1.F;
  Settings settings;

  void validate() {
    settings = {
        choose<Mode>("mode", *mode, {"nearest", "linear", "cubic"}),
        choose<Rounding>("nearest_mode", *rounding, {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"}),
        choose<Mapping>("coordinate_transformation_mode", *mapping,
                        {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners", "asymmetric",
                         "tf_half_pixel_for_nn", "tf_crop_and_resize"}),
        antialias,
        exclude_outside,
        cubic_a,
        roi_start,
        roi_end,
        extrapolation};
  }

  template <class T>
  bool supports() const {
    const float limit = std::ldexp(1.F, (8 * sizeof(T)) - 1);
    return !std::is_integral_v<T> || (*mode == "nearest" && extrapolation >= -limit && extrapolation < limit);
  }

  Shape<> shape(Shape<> x, const std::optional<Shape<1>>& like, const std::optional<Shape<1>>& given_scale) const {
    require_axis(axis, x);
    require(like || size > 0, "give the input like, or the attribute size");
    if (given_scale) require(may_equal((*given_scale)[0], 1), "given_scale must be [1], not ", *given_scale);
    x[axis] = like ? (*like)[0] : Dim(*size);
    return x;
  }

  template <class Device, class T>
  void run(Device on, In<T> x, OptionalIn<int, 1> /*like*/, OptionalIn<float, 1> given_scale, Out<T> y) const {
    if (y.size() == 0) return;
    const Lines to = Lines::along(axis, y);
    const Lines from = to.with_length(float_indexable(x.dim(axis)));
    const int inner = to.stride.value();
    const int outer = to.count / inner;
    const int bundles = divide_up(outer, bundle);
    const int columns = outer == 1 ? divide_up(inner, bundle) : inner;
    on.each(bundles * float_indexable(to.length) * columns,
            Resample<T>{settings, x.data(), y.data(), given_scale.data(), scale, from, to, Divisor(to.length),
                        Divisor(columns), bundles * columns});
  }
};
OPGRAFT_OP(ResizeAxis);

}  // namespace opgraft::ops::resize_axis
