// NumPy's broadcasting, for the inputs of an elementwise operator.
#pragma once

#include <opgraft/op/shape.hpp>
#include <opgraft/op/view.hpp>

#include <cstdint>

namespace opgraft::kit::detail {

/// Both refuse shapes that do not fit each other.
Shape<> broadcast_shapes(const Shapes& inputs);
Shape<> common_shape(const Shapes& inputs);

/// Where each of `Count` inputs holds the element that goes into an element of the output.
template <int Count>
class Repeats {
 public:
  template <class Output, class... Input>
  explicit Repeats(const Output& y, const Input&... xs) : narrow_(y.size() <= UINT32_MAX) {
    for (int axis = -1; axis >= -y.rank(); --axis) {
      add_axis({y.dim(axis), {(axis < -xs.rank() || xs.dim(axis) == 1 ? 0 : xs.stride(axis))...}});
    }
  }

  /// Adds to `offsets`, which start at 0.
  OPGRAFT_HD void locate(std::int64_t index, std::int64_t* offsets) const {
#ifdef __CUDA_ARCH__
#pragma unroll 1
#endif
    for (int i = 0; i < rank_; ++i) {
      const Axis& axis = axes_[i];
      std::int64_t rest = 0;
      if (i + 1 < rank_) {
        // 64-bit division is several times slower on a GPU.
        rest =
            narrow_ ? static_cast<std::uint32_t>(index) / static_cast<std::uint32_t>(axis.extent) : index / axis.extent;
      }
      for (int input = 0; input < Count; ++input)
        offsets[input] += (index - (rest * axis.extent)) * axis.strides[input];
      index = rest;
    }
  }

 private:
  struct Axis {
    std::int64_t extent;
    std::int64_t strides[Count];  // std::array is not for device code.
  };

  /// Joins it to the one before if every input allows, which saves a division.
  void add_axis(const Axis& axis) {
    if (axis.extent == 1) return;
    bool joins = rank_ > 0;
    for (int input = 0; joins && input < Count; ++input) {
      joins = axis.strides[input] == axes_[rank_ - 1].strides[input] * axes_[rank_ - 1].extent;
    }
    if (joins) {
      axes_[rank_ - 1].extent *= axis.extent;
    } else {
      axes_[rank_++] = axis;
    }
  }

  Axis axes_[OPGRAFT_MAX_RANK] = {};  ///< From the last.
  int rank_ = 0;
  bool narrow_;
};

}  // namespace opgraft::kit::detail
