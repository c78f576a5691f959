// Where each bin of a RoI samples the features. The CPU and the GPU share this. Positions are computed with explicit
// fmaf, so that both round alike and pick the same pixels.
#pragma once

#include <opgraft/op.hpp>

#include <cmath>
#include <cstdint>
#include <type_traits>

namespace opgraft::ops::deformable_pool {

/// A sample's two neighbours along one axis.
struct Tap {
  bool inside = false;
  int low = 0;
  int high = 0;
  float high_weight = 0;

  OPGRAFT_HD static Tap at(float position, int extent) {
    const bool inside = position >= -1 && position <= static_cast<float>(extent);  // NaN is not.
    const float clamped = fminf(fmaxf(position, 0.F), static_cast<float>(extent - 1));
    const int low = static_cast<int>(clamped);
    return {inside, low, low + 1 < extent ? low + 1 : low, clamped - static_cast<float>(low)};
  }
};

/// A pixel's part in a bin's mean, along one axis.
struct alignas(8) Share {
  int pixel;
  float weight;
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
    return Tap::at(fmaf(static_cast<float>(index) + 0.5F, step, start), extent);
  }

  /// Calls visit(Share) for the pixels under the samples from `begin` up to `end`, at most twice for each sample. The
  /// mean is separable, and close samples have pixels in common, so n×n of them take about (n+2)² reads, not 4n².
  template <class Visit>
  OPGRAFT_HD void for_each_share(int begin, int end, int extent, Visit visit) const {
    const float scale = 1 / static_cast<float>(count);
    const auto finish = [&](Share share) {
      if (share.pixel >= 0) visit(Share{share.pixel, share.weight * scale});
    };
    Share low{-1, 0};
    Share high{-1, 0};
    for (int index = begin; index < end; ++index) {
      const Tap next = tap(index, extent);
      if (!next.inside) continue;
      if (next.low != low.pixel) {
        finish(low);
        if (next.low != high.pixel) finish(high);
        low = {next.low, next.low == high.pixel ? high.weight : 0};
        high = {next.high, 0};
      }
      low.weight += 1 - next.high_weight;
      high.weight += next.high_weight;
    }
    finish(low);
    finish(high);
  }
};

/// In the order of a RoI's coordinates and of the offsets.
enum Axis : std::uint8_t { x_axis, y_axis };

OPGRAFT_HD inline float blend(float low, float high, float high_weight) {
  return ((1 - high_weight) * low) + (high_weight * high);
}

struct Settings {
  int rows;
  int columns;
  float spatial_scale;
  int sampling_ratio;
  float gamma;
  bool aligned = true;  ///< Otherwise a RoI is not moved by half a pixel, and its sides are at least 1.
};

/// Rows of (image, x1, y1, x2, y2), or rows of the four corners beside a list of images. Either may be fp32 or fp16.
struct Rois {
  const void* rows;
  const int* images;
  bool is_half;

  template <class T>
  static Rois of(const T* rows, const int* images = nullptr) {
    return {rows, images, std::is_same_v<T, kit::Half>};
  }

  OPGRAFT_HD float corner(std::int64_t roi, int i) const {
    return at(images == nullptr ? (5 * roi) + 1 + i : (4 * roi) + i);
  }

  /// It may be anything. Only in a list does a negative one count from the end.
  OPGRAFT_HD float image(std::int64_t roi, int count) const {
    if (images == nullptr) return truncf(at(5 * roi));
    return static_cast<float>(images[roi] < 0 ? images[roi] + count : images[roi]);
  }

 private:
  OPGRAFT_HD float at(std::int64_t index) const {
    return is_half ? static_cast<float>(static_cast<const kit::Half*>(rows)[index])
                   : static_cast<const float*>(rows)[index];
  }
};

/// One call's tensors. Bins are numbered by RoI, then row, then column.
template <class T>
struct Problem : Settings {
  const T* features;
  Rois rois;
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

  /// The image of a bin's RoI, or -1 if it has no pixels or does not exist.
  OPGRAFT_HD int image_of(int bin) const {
    const float image = rois.image(bin / bins_per_roi(), images);
    return image >= 0 && image < static_cast<float>(images) && plane_size() > 0 ? static_cast<int>(image) : -1;
  }

  OPGRAFT_HD int extent(Axis axis) const { return axis == x_axis ? width : height; }

  OPGRAFT_HD Samples samples(int bin, Axis axis) const {
    const std::int64_t roi = bin / bins_per_roi();
    const int cell = bin % bins_per_roi();
    const float offset =
        offsets == nullptr ? 0.F : static_cast<float>(offsets[((2 * roi + axis) * bins_per_roi()) + cell]);
    const Samples along =
        place(rois.corner(roi, axis), rois.corner(roi, axis + 2), offset,
              axis == x_axis ? cell % columns : cell / columns, axis == x_axis ? columns : rows, extent(axis));
    return image_of(bin) >= 0 ? along : Samples{};
  }

  OPGRAFT_HD float interpolate(const T* plane, Tap y, Tap x) const {
    const T* upper = plane + (std::int64_t{y.low} * width);
    const T* lower = plane + (std::int64_t{y.high} * width);
    return blend(blend(upper[x.low], upper[x.high], x.high_weight), blend(lower[x.low], lower[x.high], x.high_weight),
                 y.high_weight);
  }

 private:
  OPGRAFT_HD Samples place(float from, float to, float offset, int cell, int cells, int extent) const {
    const float shift = aligned ? -0.5F : 0;
    const float origin = fmaf(from, spatial_scale, shift);
    const float span = fmaf(to, spatial_scale, shift) - origin;
    const float size = aligned ? span : fmaxf(span, 1);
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
