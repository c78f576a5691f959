// Standardises rows of float or Half, and scales and shifts them.
#pragma once

#include <opgraft/op.hpp>

#include <cmath>

#include "../common/reals.hpp"

namespace opgraft::ops::normalize_rows {

template <class T>
struct Rows {
  const T* x;
  const T* scale;  ///< For each place in a row. May be null, as may `bias`.
  const T* bias;
  T* y;
  int count;
  int length;
  float epsilon;
  bool centres;
  int channels = 0;  ///< Unless 0, the rows are so many channels in turn, each with a scale and a bias.
  Reals channel_scale = {};
  Reals channel_bias = {};

  /// One of `workers` takes its share of a row. `total` adds up a number from each.
  template <class Sum, class Total>
  OPGRAFT_HD void normalize(int row, int worker, int workers, const Total& total) const {
    const T* values = x + (row * length);
    Sum sum = 0;
    for (int i = worker; centres && i < length; i += workers) sum += static_cast<float>(values[i]);
    const Sum mean = centres ? total(sum) / static_cast<Sum>(length) : 0;
    Sum squares = 0;
    for (int i = worker; i < length; i += workers) {
      const Sum centred = static_cast<float>(values[i]) - mean;
      squares += centred * centred;
    }
    const Sum gain = 1 / std::sqrt((total(squares) / static_cast<Sum>(length)) + epsilon);
    const float row_scale = channels > 0 ? channel_scale[row % channels] : 1;
    const float row_bias = channels > 0 ? channel_bias[row % channels] : -0.F;
    for (int i = worker; i < length; i += workers) {
      const auto standard = static_cast<float>((static_cast<float>(values[i]) - mean) * gain);
      y[(row * length) + i] = (standard * (scale == nullptr ? row_scale : static_cast<float>(scale[i]))) +
                              (bias == nullptr ? row_bias : static_cast<float>(bias[i]));
    }
  }
};

template <class T>
void normalize(const kit::Cpu& on, const Rows<T>& rows);

template <class T>
void normalize(const kit::Cuda& on, const Rows<T>& rows);

}  // namespace opgraft::ops::normalize_rows
