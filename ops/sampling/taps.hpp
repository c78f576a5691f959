// Interpolation at a position, as a few weighted pixels along each axis. They are found once for many channels.
#pragma once

#include <opgraft/op.hpp>

#include <cmath>

#include "../common/arithmetic.hpp"
#include "../common/unroll.hpp"

namespace opgraft::ops {

/// Each is the number of pixels that it reads along an axis.
enum Interpolation : std::uint8_t { nearest_pixel = 1, linear_pixels = 2, cubic_pixels = 4 };

enum class Padding : std::uint8_t { zeros, border, reflection };

/// Keys' cubic kernel, at a distance from 0 to 2.
OPGRAFT_HD inline float cubic_weight(float distance, float a) {
  if (distance <= 1) return ((((a + 2) * distance) - (a + 3)) * distance * distance) + 1;
  return a * (distance - 1) * (distance - 2) * (distance - 2);
}

/// An axis whose pixel centres are at whole numbers.
struct SampledAxis {
  int extent = 0;
  int stride = 0;
  Padding padding = Padding::zeros;
  bool mirror_at_centres = false;  ///< Otherwise reflection is about the outer edges.

  /// The pixel that stands for `index`, or -1 for a zero.
  OPGRAFT_HD int pixel(int index) const {
    if (index >= 0 && index < extent) return index;
    if (padding == Padding::zeros || extent == 0) return -1;
    if (padding == Padding::border || extent == 1) return index < 0 ? 0 : extent - 1;
    const int repeated_edge = mirror_at_centres ? 0 : 1;
    const int period = 2 * (extent - 1 + repeated_edge);
    const int phase = (index < 0 ? -index - repeated_edge : index) % period;
    return phase < extent ? phase : period - repeated_edge - phase;
  }
};

template <int Count>
struct Taps {
  int offsets[Count];  ///< Negative for a zero.
  float weights[Count];

  /// A position that is NaN reads nothing.
  OPGRAFT_HD static Taps at(float position, const SampledAxis& axis) {
    const float bounded = clamped(position, -0x1p30F, 0x1p30F);
    const float whole = Count == nearest_pixel ? rintf(bounded) : floorf(bounded);
    const float fraction = bounded - whole;
    Taps taps{};
    OPGRAFT_UNROLL
    for (int i = 0; i < Count; ++i) {
      const int step = Count == cubic_pixels ? i - 1 : i;
      const int pixel = is_nan(position) ? -1 : axis.pixel(static_cast<int>(whole) + step);
      taps.offsets[i] = pixel < 0 ? -1 : pixel * axis.stride;
      if constexpr (Count == cubic_pixels) {
        taps.weights[i] = cubic_weight(fabsf(fraction - static_cast<float>(step)), -0.75F);
      } else if constexpr (Count == linear_pixels) {
        taps.weights[i] = i == 0 ? 1 - fraction : fraction;
      } else {
        taps.weights[i] = 1;
      }
    }
    return taps;
  }
};

/// The weighted sum over `Rank` axes. It has no branches, so that all its loads are in flight together.
template <int Rank, int Count, class T>
OPGRAFT_HD float interpolate(const T* plane, const Taps<Count>* taps, int offset = 0, bool inside = true) {
  if constexpr (Rank == 0) {
    return inside ? static_cast<float>(plane[offset]) : 0.F;
  } else {
    float sum = 0;
    OPGRAFT_UNROLL
    for (int i = 0; i < Count; ++i) {
      const int own = taps->offsets[i];
      sum =
          multiply_add(taps->weights[i], interpolate<Rank - 1>(plane, taps + 1, offset + own, inside && own >= 0), sum);
    }
    return sum;
  }
}

/// Interpolates `count` planes at one position. A batch is loaded before any of it is stored, as the compiler cannot
/// tell that the output is not the input.
template <int Rank, int Count, class T>
OPGRAFT_HD void interpolate_channels(const Taps<Count>* taps, float gain, int count, const T* planes, int plane_size,
                                     T* outputs, int output_stride) {
  constexpr int batch = Count == cubic_pixels ? 1 : 4;
  int channel = 0;
  for (; batch > 1 && channel + batch <= count; channel += batch) {
    float values[batch];
    OPGRAFT_UNROLL
    for (int i = 0; i < batch; ++i) values[i] = interpolate<Rank>(planes + ((channel + i) * plane_size), taps);
    OPGRAFT_UNROLL
    for (int i = 0; i < batch; ++i) outputs[(channel + i) * output_stride] = gain * values[i];
  }
  OPGRAFT_KEEP_ROLLED
  for (; channel < count; ++channel) {
    outputs[channel * output_stride] = gain * interpolate<Rank>(planes + (channel * plane_size), taps);
  }
}

}  // namespace opgraft::ops
