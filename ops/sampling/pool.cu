// Pool: ONNX's MaxPool, AveragePool and LpPool.
#include <opgraft/op.hpp>

#include "../common/arithmetic.hpp"
#include "../common/choice.hpp"
#include "../common/index.hpp"
#include "../common/unroll.hpp"

namespace opgraft::ops::pooling {

using namespace kit;

enum class Operation : std::uint8_t { max, average, lp };
enum class AutoPad : std::uint8_t { given, same_upper, same_lower, valid };

/// It bounds windows, strides, pads and extents, so that sums of them fit an int.
inline constexpr int longest = 1 << 28;

/// The places of the input that a window covers along one axis.
struct Span {
  int begin;
  int end;
  int step;
  int taps;
  int padded_taps;  ///< With those in the padding, but not those that ceil_mode puts beyond it.
};

struct Window {
  int kernel = 1;
  int stride = 1;
  int dilation = 1;
  int pad_begin = 0;
  int pad_end = 0;
  int extent = 1;
  Divisor outputs = {};

  int width() const { return ((kernel - 1) * dilation) + 1; }

  OPGRAFT_HD Span span(int output) const {
    const int start = (output * stride) - pad_begin;
    const int skipped = taps_within(-start);
    const int reached = taps_within(extent - start);
    return {start + (skipped * dilation), start + (reached * dilation), dilation, reached - skipped,
            taps_within(extent + pad_end - start)};
  }

 private:
  OPGRAFT_HD int taps_within(int distance) const {
    return distance <= 0 ? 0 : std::min(kernel, dilation == 1 ? distance : divide_up(distance, dilation));
  }
};

/// A thread for each output. Fewer than three axes are preceded by axes of one element.
template <class T>
struct Reduce {
  const T* x;
  T* y;
  int* indices;  ///< May be null.
  Operation operation;
  bool count_padding;
  bool column_major;
  float p;
  Window windows[3] = {};

  OPGRAFT_HD void operator()(int index) const {
    const auto [rows, column] = windows[2].outputs.divide(index);
    const auto [layers, row] = windows[1].outputs.divide(rows);
    const auto [plane, layer] = windows[0].outputs.divide(layers);
    const Span spans[] = {windows[0].span(layer), windows[1].span(row), windows[2].span(column)};
    if (operation == Operation::max) {
      write_largest(index, plane, spans);
    } else if constexpr (!std::is_integral_v<T>) {
      y[index] = operation == Operation::average ? average(plane, spans) : norm(plane, spans);
    }
  }

 private:
  template <class Visit>
  OPGRAFT_HD void for_each(int plane, const Span* spans, Visit visit) const {
    if (spans[2].taps == 0) return;
    OPGRAFT_KEEP_ROLLED
    for (int layer = spans[0].begin; layer < spans[0].end; layer += spans[0].step) {
      OPGRAFT_KEEP_ROLLED
      for (int row = spans[1].begin; row < spans[1].end; row += spans[1].step) {
        const int origin = ((((plane * windows[0].extent) + layer) * windows[1].extent) + row) * windows[2].extent;
        for (int tap = 0; tap < spans[2].taps; ++tap) visit(origin + spans[2].begin + (tap * spans[2].step));
      }
    }
  }

  /// The first of the largest, or the first NaN. A window with no element gives 0, at index -1.
  OPGRAFT_HD void write_largest(int index, int plane, const Span* spans) const {
    Computed<T> largest = 0;
    int found = -1;
    for_each(plane, spans, [&](int offset) {
      const Computed<T> value = x[offset];
      if (found >= 0 && !exceeds(value, largest)) return;
      largest = value;
      found = offset;
    });
    y[index] = largest;
    if (indices != nullptr) indices[index] = column_major && found >= 0 ? transposed(plane, found) : found;
  }

  OPGRAFT_HD int transposed(int plane, int offset) const {
    const int column = offset % windows[2].extent;
    const int row = offset / windows[2].extent % windows[1].extent;
    const int layer = offset / windows[2].extent / windows[1].extent % windows[0].extent;
    return (((((plane * windows[2].extent) + column) * windows[1].extent) + row) * windows[0].extent) + layer;
  }

  OPGRAFT_HD float average(int plane, const Span* spans) const {
    float sum = 0;
    for_each(plane, spans, [&](int offset) { sum += x[offset]; });
    float count = 1;
    OPGRAFT_UNROLL
    for (int i = 0; i < 3; ++i) count *= static_cast<float>(count_padding ? spans[i].padded_taps : spans[i].taps);
    return count > 0 ? sum / count : 0;
  }

  OPGRAFT_HD float norm(int plane, const Span* spans) const {
    float sum = 0;
    if (p == 2) {
      for_each(plane, spans, [&](int offset) { sum += x[offset] * x[offset]; });
      return sqrtf(sum);
    }
    for_each(plane, spans, [&](int offset) { sum += powf(fabsf(x[offset]), p); });
    return powf(sum, 1 / p);
  }
};

struct Pool {
  static constexpr Id id{"opgraft", "Pool", 1};
  static constexpr std::array input_names{"x"};
  static constexpr std::array output_names{"y", "indices"};
  static constexpr std::array examples{
      "B,3,H,9@-50..50 H=1..40 kernel_shape=3,2 strides=2,2 dilations=1,2 pads=1,0,1,1 ceil_mode=1 with_indices=1"};
  using Dtypes = OneOf<float, Half, std::int32_t>;

  Attr<"operation", std::string_view> operation_name = "max";
  Attr<"kernel_shape", List<int>, AtLeast<1>, AtMost<longest>> kernel_shape;
  Attr<"strides", List<int>, AtLeast<1>, AtMost<longest>> strides;
  Attr<"dilations", List<int>, AtLeast<1>, AtMost<longest>> dilations;
  Attr<"pads", List<int>, AtLeast<0>, AtMost<longest>> pads;
  Attr<"auto_pad", std::string_view> auto_pad_name = "NOTSET";
  Attr<"ceil_mode", bool> ceil_mode = false;
  Attr<"count_include_pad", bool> count_include_pad = false;
  Attr<"p", float, Positive> p = 2.F;
  Attr<"storage_order", bool> column_major = false;
  Attr<"with_indices", bool> with_indices = false;
  Operation operation = Operation::max;
  AutoPad auto_pad = AutoPad::given;

  void validate() {
    operation = choose<Operation>("operation", *operation_name, {"max", "average", "lp"});
    auto_pad = choose<AutoPad>("auto_pad", *auto_pad_name, {"NOTSET", "SAME_UPPER", "SAME_LOWER", "VALID"});
    const std::size_t count = kernel_shape.size();
    require(count >= 1 && count <= 3, "kernel_shape must have 1 to 3 values");
    require(strides.empty() || strides.size() == count, "strides must have ", count, " values");
    require(dilations.empty() || dilations.size() == count, "dilations must have ", count, " values");
    require(pads.empty() || pads.size() == 2 * count, "pads must have ", 2 * count, " values");
    require(!with_indices || operation == Operation::max, "only max has indices");
    for (std::size_t i = 0; i < dilations.size(); ++i) {
      require(kernel_shape[i] <= longest / dilations[i], "a dilated window must span at most 2^28 elements");
    }
  }

  int output_count() const { return with_indices ? 2 : 1; }

  template <class T>
  bool supports() const {
    return !std::is_integral_v<T> || *operation_name == "max";
  }

  int axes() const { return static_cast<int>(kernel_shape.size()); }
  bool pads_to_same() const { return auto_pad == AutoPad::same_upper || auto_pad == AutoPad::same_lower; }

  Window window(int i) const {
    const bool padded = auto_pad == AutoPad::given && !pads.empty();
    return {kernel_shape[i], strides.empty() ? 1 : strides[i], dilations.empty() ? 1 : dilations[i],
            padded ? pads[i] : 0, padded ? pads[axes() + i] : 0};
  }

  Dim output_extent(const Window& w, Dim extent) const {
    if (pads_to_same()) return ceil_div(extent, w.stride);
    const Dim room = extent + (w.pad_begin + w.pad_end - w.width() + w.stride);
    if (!ceil_mode) return max(room, 0) / w.stride;
    const Dim count = max(room + (w.stride - 1), 0) / w.stride;
    const Dim start_before_end_padding = ceil_div(extent + w.pad_begin, w.stride);
    return min(count, max(count - 1, start_before_end_padding));
  }

  Shapes shape(Shape<> x) const {
    require(x.rank() == axes() + 2, "x must have ", axes() + 2, " axes, not ", x);
    for (int i = 0; i < axes(); ++i) x[2 + i] = output_extent(window(i), x[2 + i]);
    return Shapes(output_count(), x);
  }

  template <class Device, class T>
  void run(Device on, In<T> x, Out<T> y, OptionalOut<int> indices) const {
    if (indexable(y.size()) == 0) return;
    indexable(x.size());
    Reduce<T> reduce{x.data(), y.data(), indices.data(), operation, count_include_pad, column_major, p};
    for (int i = 0; i < axes(); ++i) {
      require(x.dim(2 + i) <= longest, "a pooled axis must have at most 2^28 elements");
      Window& w = reduce.windows[3 - axes() + i] = window(i);
      w.extent = static_cast<int>(x.dim(2 + i));
      w.outputs = Divisor(y.dim(2 + i));
      if (!pads_to_same()) continue;
      const int padding = std::max(0, ((w.outputs.value() - 1) * w.stride) + w.width() - w.extent);
      w.pad_begin = (auto_pad == AutoPad::same_lower ? padding + 1 : padding) / 2;
      w.pad_end = padding - w.pad_begin;
    }
    on.each(y.size(), reduce);
  }
};
OPGRAFT_OP(Pool);

}  // namespace opgraft::ops::pooling
