#pragma once

#include "../common/broadcast.hpp"

namespace opgraft::ops::matrix_product {

/// `count` products of a matrix of rows x depth with one of depth x columns.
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
};

}  // namespace opgraft::ops::matrix_product
