// Bilinear interpolation with pixel centres at whole numbers, where a neighbour outside the map counts as 0.
#pragma once

#include <opgraft/op.hpp>

#include <cmath>

#include "../common/unroll.hpp"

namespace opgraft::ops {

/// The four pixels round a position.
struct Neighbours {
  static constexpr int count = 4;

  int first;  ///< The upper left one, counted along the rows. It may be outside.
  int width;
  bool inside[count];
  float weights[count];

  /// Extents are at most 2^24, and their product is an int. NaN is outside.
  OPGRAFT_HD static Neighbours at(float y, float x, int height, int width, float gain) {
    const bool near = y > -1 && x > -1 && y < static_cast<float>(height) && x < static_cast<float>(width);
    const float top = near ? floorf(y) : 0.F;
    const float left = near ? floorf(x) : 0.F;
    const float lower = near ? (y - top) * gain : 0.F;
    const float upper = near ? gain - lower : 0.F;
    const float right = near ? x - left : 0.F;
    const auto row = static_cast<int>(top);
    const auto column = static_cast<int>(left);
    const bool has_upper = near && row >= 0;
    const bool has_lower = near && row + 1 < height;
    const bool has_left = column >= 0;
    const bool has_right = column + 1 < width;
    return {(row * width) + column,
            width,
            {has_upper && has_left, has_upper && has_right, has_lower && has_left, has_lower && has_right},
            {upper * (1 - right), upper * right, lower * (1 - right), lower * right}};
  }

  /// Only for one that is inside.
  OPGRAFT_HD int pixel(int i) const { return first + (i / 2 * width) + (i % 2); }

  /// `stride` elements separate the map's pixels.
  template <class T>
  OPGRAFT_HD float interpolate(const T* map, int stride) const {
    float sum = 0;
    OPGRAFT_UNROLL
    for (int i = 0; i < count; ++i) {
      if (inside[i]) sum += weights[i] * static_cast<float>(map[pixel(i) * stride]);
    }
    return sum;
  }
};

}  // namespace opgraft::ops
