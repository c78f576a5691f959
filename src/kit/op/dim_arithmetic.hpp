#pragma once

#include <opgraft/descriptor.h>

#include <algorithm>
#include <cstdint>

#include "kit/op/refuse.hpp"

namespace opgraft::op {

/// An OPGRAFT_DIM_* operation on known extents.
inline std::int64_t fold(std::int32_t operation, std::int64_t a, std::int64_t b) {
  std::int64_t result = 0;
  bool overflows = false;
  switch (operation) {
    case OPGRAFT_DIM_ADD: overflows = __builtin_add_overflow(a, b, &result); break;
    case OPGRAFT_DIM_SUBTRACT: overflows = __builtin_sub_overflow(a, b, &result); break;
    case OPGRAFT_DIM_MULTIPLY: overflows = __builtin_mul_overflow(a, b, &result); break;
    case OPGRAFT_DIM_MIN: return std::min(a, b);
    case OPGRAFT_DIM_MAX: return std::max(a, b);
    default:
      if (b <= 0) refuse("the shape rule divides ", a, " by ", b);
      if (operation == OPGRAFT_DIM_FLOOR_DIVIDE) return (a / b) - (a % b < 0 ? 1 : 0);
      return (a / b) + (a % b > 0 ? 1 : 0);
  }
  if (overflows) refuse("the shape rule overflows on ", a, " and ", b);
  return result;
}

}  // namespace opgraft::op
