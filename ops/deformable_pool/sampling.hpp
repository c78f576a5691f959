// Where each bin of a RoI samples the features. The CPU and the GPU share this. Positions are computed with explicit
// fmaf, so that both round alike and pick the same pixels.
#pragma once

#include <opgraft/op.hpp>

#include <cmath>
#include <cstdint>

namespace opgraft::ops::deformable_pool {

/// A sample's two neighbours along one axis.
struct Tap {
  bool inside = false;
  int low = 0;
  int high = 0;
  float high_weight = 0;
};

/// A bin's evenly spaced samples along one axis.
struct Samples {
  float start = 0;
  float step = 0;
  int count = 0;
  /// Only those from `first` up to `last` can be inside the features.
  int first = 0;
  int last = 0;

  OPGRAFT_HD Tap tap(int index, int extent) const {
    const float position = fmaf(static_cast<float>(index) + 0.5F, step, start);
    const bool inside = position >= -1 && position <= static_cast<float>(extent);  // NaN is not.
    const float clamped = fminf(fmaxf(position, 0.F), static_cast<float>(extent - 1));
    const int low = static_cast<int>(clamped);
    return {inside, low, low + 1 < extent ? low + 1 : low, clamped - static_cast<float>(low)};
  }
};

struct Bin {
  int image = 0;
  Samples y;
  Samples x;

  OPGRAFT_HD float weight() const { return 1 / fmaxf(static_cast<float>(y.count) * static_cast<float>(x.count), 1.F); }
};

OPGRAFT_HD inline float blend(float low, float high, float high_weight) {
  return ((1 - high_weight) * low) + (high_weight * high);
}

struct Settings {
  int rows;
  int columns;
  float spatial_scale;
  int sampling_ratio;
  float gamma;
};

/// One call's tensors. Bins are numbered by RoI, then row, then column.
template <class T>
struct Problem : Settings {
  const T* features;
  const T* rois;
  const T* offsets;  ///< May be null.
  T* pooled;
  int images;
  int channels;
  int height;
  int width;
  int bin_count;

  OPGRAFT_HD int bins_per_roi() const { return rows * columns; }
  OPGRAFT_HD std::int64_t plane_size() const { return std::int64_t{height} * width; }

  OPGRAFT_HD const T* plane(int image, int channel) const {
    return features + ((std::int64_t{image} * channels + channel) * plane_size());
  }
  OPGRAFT_HD T& output(int bin, int channel) const {
    return pooled[((std::int64_t{bin / bins_per_roi()} * channels + channel) * bins_per_roi()) +
                  (bin % bins_per_roi())];
  }

  /// A RoI that names no image has no samples.
  OPGRAFT_HD Bin bin(int index) const {
    const std::int64_t roi = index / bins_per_roi();
    const int cell = index % bins_per_roi();
    const T* box = rois + (5 * roi);
    const T* offset = offsets == nullptr ? nullptr : offsets + (2 * roi * bins_per_roi()) + cell;
    const float offset_x = offset == nullptr ? 0.F : static_cast<float>(offset[0]);
    const float offset_y = offset == nullptr ? 0.F : static_cast<float>(offset[bins_per_roi()]);
    const Samples y = samples(box[2], box[4], offset_y, cell / columns, rows, height);
    const Samples x = samples(box[1], box[3], offset_x, cell % columns, columns, width);
    const float image = truncf(box[0]);
    const bool has_pixels = image >= 0 && image < static_cast<float>(images) && plane_size() > 0;
    return has_pixels ? Bin{static_cast<int>(image), y, x} : Bin{};
  }

  OPGRAFT_HD float interpolate(const T* plane, Tap y, Tap x) const {
    const T* upper = plane + (std::int64_t{y.low} * width);
    const T* lower = plane + (std::int64_t{y.high} * width);
    return blend(blend(upper[x.low], upper[x.high], x.high_weight), blend(lower[x.low], lower[x.high], x.high_weight),
                 y.high_weight);
  }

 private:
  OPGRAFT_HD Samples samples(float from, float to, float offset, int cell, int cells, int extent) const {
    const float origin = fmaf(from, spatial_scale, -0.5F);
    const float size = fmaf(to, spatial_scale, -0.5F) - origin;
    const float bin_size = size / static_cast<float>(cells);
    const float count =
        sampling_ratio > 0 ? static_cast<float>(sampling_ratio) : fminf(fmaxf(ceilf(bin_size), 0), 0x1p30F);

    Samples along;
    along.start = fmaf(static_cast<float>(cell), bin_size, fmaf(gamma * size, offset, origin));
    along.step = bin_size / count;
    along.count = along.last = static_cast<int>(count);
    // A wild RoI must not take for ever. Adaptive samples are over half a pixel apart, so few of them can be inside.
    const int most_inside = (2 * extent) + 8;
    if (sampling_ratio <= 0 && along.count > most_inside) {
      const float before_edge = floorf((-1 - along.start) / along.step) - 2;
      along.first = static_cast<int>(fminf(fmaxf(before_edge, 0), count));
      if (along.count - along.first > most_inside) along.last = along.first + most_inside;
    }
    return along;
  }
};

}  // namespace opgraft::ops::deformable_pool
