// What BEV pool's two kernels share: the reading of its indices, none of which is trusted.
#pragma once

#include <opgraft/op.hpp>

#include <algorithm>

namespace opgraft::ops::bev_pool {

/// A GPU's block counts the batches of up to 64 cells, each of which might name every point.
inline constexpr int most_points = 1 << 26;

OPGRAFT_HD inline bool is_below(int index, int count) {
  return static_cast<unsigned>(index) < static_cast<unsigned>(count);
}

/// A range of the points.
struct Interval {
  int begin;
  int end;
};

struct Indices {
  const int* depth_of_point;
  const int* feature_of_point;
  const int* cell_of_point;
  const int* starts;
  const int* lengths;
  int points;
  int intervals;
  int depths;
  int features;
  int cells;

  /// -1 if the interval is empty or names no cell.
  OPGRAFT_HD int cell_of(int interval) const {
    const int start = starts[interval];
    if (!is_below(start, points) || lengths[interval] <= 0) return -1;
    const int cell = cell_of_point[start];
    return is_below(cell, cells) ? cell : -1;
  }

  /// Of an interval that has a cell.
  OPGRAFT_HD Interval points_of(int interval) const {
    const int start = starts[interval];
    return {start, start + std::min(lengths[interval], points - start)};
  }

  OPGRAFT_HD bool exist(int depth, int feature) const { return is_below(depth, depths) && is_below(feature, features); }
};

template <class T>
struct Problem : Indices {
  const T* depth;
  const T* feat;
  T* y;
  int channels;
};

}  // namespace opgraft::ops::bev_pool
