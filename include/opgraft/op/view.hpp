// A kernel's tensor parameters. Their types declare the operator's inputs and outputs.
#pragma once

#include <opgraft/descriptor.h>

#include <opgraft/op/number.hpp>
#include <opgraft/op/shape.hpp>

#include <cstdint>
#include <span>

namespace opgraft::kit {

/// With `linear_or_hwc8`, TensorRT may pass a rank-4 Half tensor as [N][H][W][C rounded up to 8], which is how its
/// convolutions write. Axes keep their [N,C,H,W] meaning: only the strides change.
enum class Layout : std::uint8_t { linear, linear_or_hwc8 };

/// Borrowed tensor memory on the kernel's device. Copy it freely, also into CUDA kernels and lambdas.
template <class T, int Rank = any_rank>
class View {
  static_assert(detail::type_code<std::remove_const_t<T>>() != OPGRAFT_TYPE_NONE,
                "a tensor holds float, Half, BFloat16, int8_t, uint8_t, int32_t, int64_t or bool");
  static_assert(Rank >= any_rank && Rank <= OPGRAFT_MAX_RANK, "a tensor has at most 8 axes");

 public:
  /// Absent.
  View() = default;
  explicit View(const opgraft_tensor& tensor)
      : data_(static_cast<T*>(tensor.data)),
        size_(1),
        scale_(tensor.scale),
        rank_(tensor.rank),
        hwc8_(tensor.format == OPGRAFT_FORMAT_HWC8) {
    for (int axis = rank_ - 1; axis >= 0; --axis) {
      dims_[axis] = tensor.dims[axis];
      strides_[axis] = size_;
      size_ *= dims_[axis];
    }
    if constexpr (capacity >= 4) {
      if (!hwc8_) return;
      strides_[1] = 1;
      strides_[3] = (dims_[1] + 7) / 8 * 8;
      strides_[2] = strides_[3] * dims_[3];
      strides_[0] = strides_[2] * dims_[2];
    }
  }

  /// Whether an optional tensor is present.
  OPGRAFT_HD explicit operator bool() const { return rank_ >= 0; }

  /// May be null when size() is 0.
  OPGRAFT_HD T* data() const { return data_; }
  /// The number of elements, without a layout's padding.
  OPGRAFT_HD std::int64_t size() const { return size_; }
  OPGRAFT_HD int rank() const { return rank_; }
  /// A negative axis counts from the end.
  OPGRAFT_HD std::int64_t dim(int axis) const { return dims_[axis < 0 ? axis + rank_ : axis]; }
  /// In elements.
  OPGRAFT_HD std::int64_t stride(int axis) const { return strides_[axis < 0 ? axis + rank_ : axis]; }
  OPGRAFT_HD bool is_hwc8() const { return hwc8_; }
  /// An int8 element q stands for q * scale(): see quantize() and dequantize().
  OPGRAFT_HD float scale() const { return scale_; }

  /// The element at an offset in memory.
  OPGRAFT_HD T& operator[](std::int64_t offset) const { return data_[offset]; }

  /// The element at one index per axis, in any layout.
  template <class... Indices>
  OPGRAFT_HD T& operator()(Indices... indices) const {
    static_assert(Rank == any_rank || sizeof...(Indices) == Rank, "give one index per axis");
    static_assert((std::is_integral_v<decltype(+indices)> && ...), "an index is a whole number: round it first");
    [[maybe_unused]] int axis = 0;
    std::int64_t offset = 0;
    ((offset += indices * strides_[axis++]), ...);
    return data_[offset];
  }

 private:
  static constexpr int capacity = Rank > 0 ? Rank : OPGRAFT_MAX_RANK;

  T* data_ = nullptr;
  std::int64_t dims_[capacity] = {};  // std::array is not for device code.
  std::int64_t strides_[capacity] = {};
  std::int64_t size_ = 0;
  float scale_ = 1;
  int rank_ = -1;
  bool hwc8_ = false;
};

namespace detail {

struct Port {
  bool is_output;
  std::int32_t kind;
  int rank;
  std::int32_t type;
  Layout layout;
  std::int32_t role = OPGRAFT_ROLE_DATA;
};

/// The call's tensors from a port's own position onwards.
using Tensors = std::span<const opgraft_tensor>;

template <class T, int Rank, Layout L, std::int32_t Kind, std::int32_t Role = OPGRAFT_ROLE_DATA>
struct PortView : View<T, Rank> {
  static constexpr Port port{
      !std::is_const_v<T> && Role != OPGRAFT_ROLE_IN_PLACE, Kind, Rank, type_code<std::remove_const_t<T>>(), L, Role};

  PortView() = default;
  explicit PortView(Tensors tensors)
      : View<T, Rank>(tensors.empty() || tensors[0].type == OPGRAFT_TYPE_NONE ? View<T, Rank>()
                                                                              : View<T, Rank>(tensors[0])) {}
};

}  // namespace detail

template <class T, int Rank = any_rank, Layout L = Layout::linear>
using In = detail::PortView<const T, Rank, L, OPGRAFT_PORT_REQUIRED>;

/// False when the node omits it.
template <class T, int Rank = any_rank, Layout L = Layout::linear>
using OptionalIn = detail::PortView<const T, Rank, L, OPGRAFT_PORT_OPTIONAL>;

/// Holds arbitrary bytes on entry: write every element.
template <class T, int Rank = any_rank, Layout L = Layout::linear>
using Out = detail::PortView<T, Rank, L, OPGRAFT_PORT_REQUIRED>;

/// False when the operator's output_count() stops short of it.
template <class T, int Rank = any_rank, Layout L = Layout::linear>
using OptionalOut = detail::PortView<T, Rank, L, OPGRAFT_PORT_OPTIONAL>;

/// An input that the kernel updates. It stands among the inputs, and is also an output, before those that shape()
/// gives.
template <class T, int Rank = any_rank>
using InOut = detail::PortView<T, Rank, Layout::linear, OPGRAFT_PORT_REQUIRED, OPGRAFT_ROLE_IN_PLACE>;

/// An output whose first extent depends on the data. shape() gives the most it can be, and the kernel gets that many
/// rows of zeros: it fills the first ones, and says how many in its RowCount.
template <class T, int Rank = any_rank>
using CountedOut = detail::PortView<T, Rank, Layout::linear, OPGRAFT_PORT_REQUIRED, OPGRAFT_ROLE_COUNTED>;

/// The last output: a scalar that starts at 0, for the number of rows in each CountedOut. shape() leaves it out.
using RowCount = detail::PortView<std::int32_t, 0, Layout::linear, OPGRAFT_PORT_REQUIRED, OPGRAFT_ROLE_COUNT>;

/// An input of `Count` int64 values, none negative, that decide an output's shape. shape() takes them as a
/// Shape<Count>. The kernel has them by value, so it can read them on either device.
template <int Count = any_rank>
class ShapeIn {
  static_assert(Count == any_rank || (Count > 0 && Count < OPGRAFT_MAX_RANK), "a ShapeIn holds 1 to 7 values");

 public:
  static constexpr detail::Port port{false,          OPGRAFT_PORT_REQUIRED, Count, OPGRAFT_TYPE_INT64,
                                     Layout::linear, OPGRAFT_ROLE_SHAPE};

  explicit ShapeIn(detail::Tensors tensors) : size_(tensors[0].rank) {
    for (int i = 0; i < size_; ++i) values_[i] = tensors[0].dims[i];
  }

  OPGRAFT_HD int size() const { return size_; }
  OPGRAFT_HD std::int64_t operator[](int index) const { return values_[index]; }

 private:
  std::int64_t values_[OPGRAFT_MAX_RANK] = {};  // std::array is not for device code.
  int size_;
};

/// An input that existing models may pass, of any type and shape, and that the kernel does not read.
struct Ignored {
  static constexpr detail::Port port{false, OPGRAFT_PORT_IGNORED, any_rank, OPGRAFT_TYPE_NONE, Layout::linear};
  explicit Ignored(detail::Tensors /*unread*/) {}
};

/// One or more inputs of one type. The list is host memory; the views it gives may go to the device.
template <class T, int Rank = any_rank, Layout L = Layout::linear>
class Inputs {
 public:
  static constexpr detail::Port port{false, OPGRAFT_PORT_VARIADIC, Rank, detail::type_code<T>(), L};

  explicit Inputs(detail::Tensors tensors) : tensors_(tensors) {}

  std::size_t size() const { return tensors_.size(); }
  In<T, Rank, L> operator[](std::size_t index) const { return In<T, Rank, L>(tensors_.subspan(index)); }

 private:
  detail::Tensors tensors_;
};

}  // namespace opgraft::kit
