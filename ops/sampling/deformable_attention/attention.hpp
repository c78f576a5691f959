// What the CPU and CUDA kernels of deformable attention share.
#pragma once

#include <opgraft/op.hpp>

#include "../../common/index.hpp"
#include "../bilinear.hpp"

namespace opgraft::ops::deformable_attention {

inline constexpr int max_levels = 16;

/// A feature map: `height` times `width` rows of the value, from `start`.
struct Level {
  int height;
  int width;
  int start;
};

struct Levels {
  const void* shapes;
  const void* starts;
  bool are_int64;
  int count;
  int ends[max_levels];  ///< How many of a head's points belong to this level and those before.

  OPGRAFT_HD int level_of(int point) const {
    int level = 0;
    OPGRAFT_UNROLL
    for (int i = 0; i < max_levels; ++i) level += i < count && point >= ends[i] ? 1 : 0;
    return level;
  }

  /// One that does not lie within the value's `rows` is empty.
  OPGRAFT_HD Level read(int level, int rows) const {
    const auto number = [&](const void* numbers, int i) -> std::int64_t {
      return are_int64 ? static_cast<const std::int64_t*>(numbers)[i] : static_cast<const std::int32_t*>(numbers)[i];
    };
    const std::int64_t height = number(shapes, 2 * level);
    const std::int64_t width = number(shapes, (2 * level) + 1);
    const std::int64_t start = number(starts, level);
    const auto is_extent = [](std::int64_t extent) { return extent > 0 && extent <= 1 << 24; };
    if (!is_extent(height) || !is_extent(width) || start < 0 || start > rows - (height * width)) return {};
    return {static_cast<int>(height), static_cast<int>(width), static_cast<int>(start)};
  }
};

template <class T, class Coordinate>
struct Problem {
  const T* value;
  const Coordinate* locations;
  const T* weights;
  T* output;
  Levels levels;
  int images;
  int rows;
  int queries;
  int heads;
  int channels;
  int points;  ///< For each head, over all levels.

  /// `sample` counts through the weights.
  OPGRAFT_HD Neighbours neighbours(int sample, const Level& level) const {
    const float x = locations[2 * sample];
    const float y = locations[(2 * sample) + 1];
    Neighbours found =
        Neighbours::at((y * static_cast<float>(level.height)) - 0.5F, (x * static_cast<float>(level.width)) - 0.5F,
                       level.height, level.width, weights[sample]);
    found.first += level.start;
    return found;
  }
};

/// The output must not be empty.
template <class T, class Coordinate>
void attend(const kit::Cpu& on, const Problem<T, Coordinate>& problem);

template <class T, class Coordinate>
void attend(const kit::Cuda& on, const Problem<T, Coordinate>& problem);

}  // namespace opgraft::ops::deformable_attention
