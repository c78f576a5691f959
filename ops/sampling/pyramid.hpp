// RoIAlign from a pyramid of feature maps, of upright or rotated RoIs. A RoI's size chooses its map.
#pragma once

#include <opgraft/op.hpp>

#include "../common/reals.hpp"

namespace opgraft::ops::pyramid {

inline constexpr int most_levels = 10;

struct Level {
  const void* features;
  int height;
  int width;
  float scale;
};

enum class Form : std::uint8_t {
  corners,          ///< (image, x1, y1, x2, y2)
  ordered_corners,  ///< The same, but a side is at least 0.
  anticlockwise,    ///< (image, x, y, width, height, angle)
  clockwise,
};

struct Settings {
  Form form;
  int rows;
  int columns;
  int sampling_ratio;
  bool aligned;
  bool largest;  ///< Otherwise the mean.
  float finest_size = 1;
  float growth = 0;  ///< If positive, it multiplies each RoI's sides.
};

struct Problem : Settings {
  Reals rois;
  int roi_count;
  int images;
  int channels;
  int level_count = 0;
  Level levels[most_levels] = {};
};

template <class Device, class T>
void align(Device on, const Problem& problem, T* pooled);

std::size_t workspace(kit::Dim rois);

}  // namespace opgraft::ops::pyramid
