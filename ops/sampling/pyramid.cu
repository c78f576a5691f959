// One pass places each RoI. In the next, a thread takes one bin of a few channels, which share its samples' weights.
#include "pyramid.hpp"

#include <cfloat>

#include "../common/arithmetic.hpp"
#include "../common/index.hpp"
#include "../common/unroll.hpp"
#include "deformable_pool/sampling.hpp"

namespace opgraft::ops::pyramid {

/// A side of a RoI, measured from the RoI's origin along its own direction.
struct Side {
  float start;
  float bin_size;
  int samples;  ///< For each bin.
  float edge;   ///< The map lies beyond this.
};

struct Region {
  const void* features;  ///< Of its level, or null if its image has no pixels or does not exist.
  int image;
  int height;
  int width;
  float x, y, cos, sin;
  Side across;
  Side down;
};

struct Place {
  Problem problem;
  Region* regions;

  OPGRAFT_HD void operator()(int roi) const {
    const Problem& p = problem;
    const bool is_rotated = p.form == Form::anticlockwise || p.form == Form::clockwise;
    const auto read = [&](int i) { return p.rois[(std::int64_t{roi} * (is_rotated ? 6 : 5)) + i]; };
    float x = read(1);
    float y = read(2);
    float width = is_rotated ? read(3) : read(3) - x;
    float height = is_rotated ? read(4) : read(4) - y;
    const Level level = level_of(width * height);
    if (p.growth > 0 && is_rotated) {
      width *= p.growth;
      height *= p.growth;
    } else if (p.growth > 0) {
      grow(x, width);
      grow(y, height);
    }

    const float image = truncf(read(0));
    const bool exists = image >= 0 && image < static_cast<float>(p.images) && level.height > 0 && level.width > 0;
    const float shift = p.aligned ? 0.5F : 0;
    const double angle = !is_rotated ? 0 : p.form == Form::clockwise ? -read(5) : read(5);
    Region r{exists ? level.features : nullptr,
             exists ? static_cast<int>(image) : 0,
             level.height,
             level.width,
             (x * level.scale) - shift,
             (y * level.scale) - shift,
             static_cast<float>(cos(angle)),
             static_cast<float>(sin(angle))};
    r.across = side(r, width * level.scale, p.columns, r.cos, -r.sin, is_rotated);
    r.down = side(r, height * level.scale, p.rows, r.sin, r.cos, is_rotated);
    regions[roi] = r;
  }

 private:
  OPGRAFT_HD Level level_of(float area) const {
    const float size = (sqrtf(area) / problem.finest_size) + 1e-6F;
    Level level = problem.levels[0];
    OPGRAFT_UNROLL
    for (int i = 1; i < most_levels; ++i) {
      if (i < problem.level_count && size >= static_cast<float>(1 << i)) level = problem.levels[i];
    }
    return level;
  }

  OPGRAFT_HD void grow(float& start, float& size) const {
    const float grown = ((size + 1) * problem.growth) - 1;
    start -= (grown - size) / 2;
    size = grown;
  }

  /// The side runs along (dx, dy).
  OPGRAFT_HD Side side(const Region& r, float size, int bins, float dx, float dy, bool is_rotated) const {
    if (is_rotated || !problem.aligned) size = fmaxf(size, 1);
    if (problem.form == Form::ordered_corners) size = fmaxf(size, 0);
    const float bin_size = size / static_cast<float>(bins);
    const int ratio = problem.sampling_ratio;
    const float half_width = static_cast<float>(r.width + 1) / 2;
    const float half_height = static_cast<float>(r.height + 1) / 2;
    const float middle = ((half_width - 1 - r.x) * dx) + ((half_height - 1 - r.y) * dy);
    const float reach = (half_width * fabsf(dx)) + (half_height * fabsf(dy));
    return {is_rotated ? -size / 2 : 0, bin_size,
            ratio > 0 ? ratio : static_cast<int>(clamped(ceilf(bin_size), 0, 0x1p30F)), middle - reach};
  }
};

/// A wild RoI must not take for ever. Adaptive samples are over half a pixel apart, so few of them can be on the map.
OPGRAFT_HD inline deformable_pool::Samples samples_of(const Side& side, int bin, const Region& region, bool adaptive) {
  const auto count = static_cast<float>(side.samples);
  deformable_pool::Samples samples{side.start + (static_cast<float>(bin) * side.bin_size), side.bin_size / count,
                                   side.samples, 0, side.samples};
  const int most = (2 * (region.width + region.height)) + 16;
  if (adaptive && side.samples > most) {
    samples.first = static_cast<int>(clamped(floorf((side.edge - samples.start) / samples.step) - 2, 0, count));
    samples.last = samples.first + std::min(side.samples - samples.first, most);
  }
  return samples;
}

inline constexpr int share = 8;

template <class T>
struct Pool {
  const Region* regions;
  T* pooled;
  Divisor bins;
  Divisor columns;
  Divisor shares;
  int channels;
  bool adaptive;
  bool largest;

  OPGRAFT_HD void operator()(int index) const {
    const auto [rest, bin] = bins.divide(index);
    const auto [roi, part] = shares.divide(rest);
    const int first = part * share;
    const int count = std::min(+share, channels - first);
    float results[share] = {};
    if (regions[roi].features != nullptr) pool(regions[roi], bin, first, count, results);
    OPGRAFT_UNROLL
    for (int i = 0; i < share; ++i) {
      if (i < count) pooled[(((roi * channels) + first + i) * bins.value()) + bin] = results[i];
    }
  }

 private:
  OPGRAFT_HD void pool(const Region r, int bin, int first, int count, float* results) const {
    const auto [row, column] = columns.divide(bin);
    const deformable_pool::Samples us = samples_of(r.across, column, r, adaptive);
    const deformable_pool::Samples vs = samples_of(r.down, row, r, adaptive);
    const int plane_size = r.height * r.width;
    const T* planes = static_cast<const T*>(r.features) + (((r.image * channels) + first) * plane_size);
    constexpr float lowest = std::is_same_v<T, float> ? -FLT_MAX : -65504;
    OPGRAFT_UNROLL
    for (int i = 0; i < share; ++i) results[i] = largest ? lowest : 0;

    bool any_outside =
        (us.last - us.first < us.count && vs.count > 0) || (vs.last - vs.first < vs.count && us.count > 0);
    for (int down = vs.first; down < vs.last; ++down) {
      const float v = vs.start + ((static_cast<float>(down) + 0.5F) * vs.step);
      for (int across = us.first; across < us.last; ++across) {
        const float u = us.start + ((static_cast<float>(across) + 0.5F) * us.step);
        const auto x = deformable_pool::Tap::at(r.x + ((u * r.cos) + (v * r.sin)), r.width);
        const auto y = deformable_pool::Tap::at(r.y + ((v * r.cos) - (u * r.sin)), r.height);
        any_outside = any_outside || !x.inside || !y.inside;
        if (!x.inside || !y.inside) continue;
        OPGRAFT_UNROLL
        for (int i = 0; i < share; ++i) {  // Past the last channel it reads the first again, which saves a branch.
          const T* plane = planes + (i < count ? i * plane_size : 0);
          const float value = between(line(plane + (y.low * r.width), x), line(plane + (y.high * r.width), x), y);
          results[i] = !largest ? results[i] + value : exceeds(value, results[i]) ? value : results[i];
        }
      }
    }
    const float gain = 1 / fmaxf(static_cast<float>(us.count) * static_cast<float>(vs.count), 1);
    OPGRAFT_UNROLL
    for (int i = 0; i < share; ++i) {
      results[i] = !largest ? gain * results[i] : any_outside && results[i] < 0 ? 0 : results[i];
    }
  }

  OPGRAFT_HD static float between(float low, float high, deformable_pool::Tap tap) {
    return multiply_add(tap.high_weight, high, (1 - tap.high_weight) * low);
  }
  OPGRAFT_HD static float line(const T* pixels, deformable_pool::Tap x) {
    return between(pixels[x.low], pixels[x.high], x);
  }
};

template <class Device, class T>
void align(Device on, const Problem& problem, T* pooled) {
  auto* regions = on.workspace.template take<Region>(problem.roi_count);
  const int bins = problem.rows * problem.columns;
  const int shares = divide_up(problem.channels, share);
  on.each(problem.roi_count, Place{problem, regions});
  on.each(std::int64_t{problem.roi_count} * shares * bins,
          Pool<T>{regions, pooled, Divisor(bins), Divisor(problem.columns), Divisor(shares), problem.channels,
                  problem.sampling_ratio <= 0, problem.largest});
}

template void align(kit::Cpu, const Problem&, float*);
template void align(kit::Cpu, const Problem&, kit::Half*);
#ifdef __CUDACC__
template void align(kit::Cuda, const Problem&, float*);
template void align(kit::Cuda, const Problem&, kit::Half*);
#endif

std::size_t workspace(kit::Dim rois) { return kit::Workspace::bytes<Region>(rois); }

}  // namespace opgraft::ops::pyramid
