#pragma once

#include <cmath>
#include <numbers>

#include "../common/broadcast.hpp"

namespace opgraft::ops::matrix_product {

/// `count` products of a matrix of rows x depth with one of depth x columns.
enum class Activation : std::uint8_t { none, gelu, relu };

template <class T>
struct Products {
  const T* a;
  const T* b;
  T* y;
  int count;
  int rows;
  int depth;
  int columns;
  Broadcast offsets;
  const T* bias = nullptr;
  Activation activation = Activation::none;

  /// `column` may be beyond the last, for an element that is then dropped.
  OPGRAFT_HD float finish(float sum, int column) const {
    if (bias != nullptr && column < columns) sum += static_cast<float>(bias[column]);
    if (activation == Activation::relu) return sum < 0 ? 0 : sum;
    return activation == Activation::gelu ? sum * 0.5F * (1 + erff(sum / std::numbers::sqrt2_v<float>)) : sum;
  }
};

}  // namespace opgraft::ops::matrix_product
