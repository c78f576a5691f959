// What the CPU and CUDA kernels of deformable convolution share.
#pragma once

#include <opgraft/op.hpp>

#include "../../common/index.hpp"
#include "../bilinear.hpp"

namespace opgraft::ops::deformable_conv {

struct Direction {
  int extent;
  int stride;
  int pad;
  int dilation;

  /// Before its offset. The shape rule sees to it that this is an int.
  OPGRAFT_HD int position(int output, int tap) const { return (output * stride) - pad + (tap * dilation); }
};

/// Where one tap is moved to, and how much it counts.
struct Displacement {
  float down;
  float across;
  float gain;
};

template <class T>
struct Problem {
  const T* x;
  const T* weights;
  const void* offsets;
  const T* bias;  ///< May be null, as may the mask.
  const T* mask;
  T* y;
  bool offsets_are_floats;
  int image_stride;  ///< These three are x's.
  int channel_stride;
  int pixel_stride;
  int images;
  int channels;
  int outputs;
  int groups;
  int offset_groups;
  Direction down;
  Direction across;
  Divisor points;  ///< Of one output plane.
  Divisor output_width;
  Divisor taps;
  Divisor kernel_width;

  OPGRAFT_HD int group_channels() const { return channels / groups; }
  OPGRAFT_HD int group_outputs() const { return outputs / groups; }

  OPGRAFT_HD Displacement displacement(int image, int offset_group, int tap, int point) const {
    const int field = (((image * offset_groups) + offset_group) * taps.value()) + tap;
    const int first = (2 * field * points.value()) + point;
    const float gain = mask == nullptr ? 1.F : static_cast<float>(mask[(field * points.value()) + point]);
    const auto read = [&](const auto* fields) {
      return Displacement{fields[first], fields[first + points.value()], gain};
    };
    if (std::is_same_v<T, float> || offsets_are_floats) return read(static_cast<const float*>(offsets));
    return read(static_cast<const T*>(offsets));
  }

  OPGRAFT_HD Neighbours neighbours(int tap, int point, const Displacement& moved) const {
    const auto [row, column] = output_width.divide(point);
    const auto [tap_row, tap_column] = kernel_width.divide(tap);
    return Neighbours::at(static_cast<float>(down.position(row, tap_row)) + moved.down,
                          static_cast<float>(across.position(column, tap_column)) + moved.across, down.extent,
                          across.extent, moved.gain);
  }

  OPGRAFT_HD const T* plane(int image, int channel) const {
    return x + ((image * image_stride) + (channel * channel_stride));
  }
  OPGRAFT_HD float bias_of(int output) const { return bias == nullptr ? 0.F : static_cast<float>(bias[output]); }
};

/// y must not be empty.
template <class T>
void convolve(const kit::Cpu& on, const Problem<T>& problem);

template <class T>
void convolve(const kit::Cuda& on, const Problem<T>& problem);

/// What the CUDA `convolve` takes, for either type.
std::size_t convolution_workspace(const kit::Shape<4>& x, const kit::Shape<4>& weights, const kit::Shape<4>& offset,
                                  int groups, int offset_groups);

}  // namespace opgraft::ops::deformable_conv
