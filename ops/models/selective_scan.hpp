// What the selective scan's two kernels share. A row is one channel of one sequence.
#pragma once

#include <opgraft/op.hpp>

#include "../common/index.hpp"

namespace opgraft::ops::selective_scan {

inline constexpr int most_states = 256;

/// B or C, as lines along time: one for each state, which a group of rows shares.
template <class T>
struct Projection {
  const T* data;
  int lines;
  bool varies;  ///< Otherwise a line is one number, and each channel has its own.
  Divisor rows_per_group;

  OPGRAFT_HD int group(int row, int channel) const { return varies ? rows_per_group.divide(row).quotient : channel; }
};

template <class T>
struct Problem {
  const T* u;
  const T* delta;
  const float* a;
  Projection<T> b;
  Projection<T> c;
  const float* skip;  ///< It and the next two may be null,
  const T* z;
  const float* delta_bias;
  T* y;
  float* last_state;  ///< and so may this.
  int rows;
  Divisor channels;
  int length;
  int states;
  bool softplus;
};

}  // namespace opgraft::ops::selective_scan
