// Pixel-centre bilinear resizing of 8-bit pictures, without antialiasing. The 11-bit weights and the rounding are those
// of OpenCV's INTER_LINEAR, so a network sees the very pixels it was trained and validated on.
#pragma once

#include <opgraft/op.hpp>

namespace opgraft::letterbox {

/// The two source pixels that one resized pixel lies between, along one axis.
struct Taps {
  int first;
  int second;
  int first_weight;
  int second_weight;
};

class Axis {
 public:
  Axis(int source, int resized)
      : last_(source - 1), step_(resized == 0 ? 0 : 1 / (static_cast<double>(resized) / source)) {}

  /// Beyond the edge, a column takes the edge pixel whole.
  OPGRAFT_HD Taps column(int index) const { return taps(fminf(fmaxf(position(index), 0), static_cast<float>(last_))); }
  /// A row blends the edge pixel with itself there, which rounds differently.
  OPGRAFT_HD Taps row(int index) const { return taps(position(index)); }

 private:
  OPGRAFT_HD float position(int index) const { return static_cast<float>(((index + 0.5) * step_) - 0.5); }

  OPGRAFT_HD int clamp(int index) const {
    if (index < 0) return 0;
    return index < last_ ? index : last_;
  }

  OPGRAFT_HD Taps taps(float at) const {
    constexpr float one = 2048;
    const float before = floorf(at);
    const float fraction = at - before;
    const int index = static_cast<int>(before);
    return {clamp(index), clamp(index + 1), static_cast<int>(rintf((1 - fraction) * one)),
            static_cast<int>(rintf(fraction * one))};
  }

  int last_;
  double step_;
};

/// One channel of one resized pixel. Strides are in bytes.
OPGRAFT_HD inline int blend(const std::uint8_t* channel, std::int64_t row_stride, std::int64_t pixel_stride, Taps row,
                            Taps column) {
  const std::uint8_t* left = channel + (column.first * pixel_stride);
  const std::uint8_t* right = channel + (column.second * pixel_stride);
  const std::int64_t above = row.first * row_stride;
  const std::int64_t below = row.second * row_stride;
  const int upper = ((left[above] * column.first_weight) + (right[above] * column.second_weight)) >> 4;
  const int lower = ((left[below] * column.first_weight) + (right[below] * column.second_weight)) >> 4;
  return (((upper * row.first_weight) >> 16) + ((lower * row.second_weight) >> 16) + 2) >> 2;
}

}  // namespace opgraft::letterbox
