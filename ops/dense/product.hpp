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

/// `y` must not be empty.
template <class T>
Products<T> products_of(const kit::In<T>& a, const kit::In<T>& b, const T* bias, Activation activation,
                        const kit::Out<T>& y) {
  indexable(a.size());
  const auto depth = static_cast<int>(a.dim(-1));
  const auto columns = static_cast<int>(y.dim(-1));
  // One matrix for the whole batch, as a layer's weights are, makes the batch more rows.
  const bool is_one = depth > 0 && indexable(b.size()) == depth * b.dim(-1);
  const int all_rows = indexable(y.size()) / columns;
  const int rows = is_one ? all_rows : static_cast<int>(y.dim(-2));
  return {a.data(), b.data(),  y.data(), all_rows / rows,
          rows,     depth,     columns,  Broadcast(a, b, y, is_one ? 0 : y.rank() - 2),
          bias,     activation};
}

template <class T>
void multiply(const kit::Cpu& on, const Products<T>& products);

template <class T>
void multiply(const kit::Cuda& on, const Products<T>& products);

}  // namespace opgraft::ops::matrix_product
