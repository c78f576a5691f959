#pragma once

#include <opgraft/op.hpp>

#include <cstdint>
#include <type_traits>

namespace opgraft::ops {

/// fp32 or fp16 values, for a tensor that is read too seldom to deserve a kernel for each type.
struct Reals {
  const void* data = nullptr;
  bool is_half = false;

  template <class T>
  static Reals of(const T* values) {
    return {values, std::is_same_v<T, kit::Half>};
  }

  OPGRAFT_HD float operator[](std::int64_t i) const {
    return is_half ? static_cast<float>(static_cast<const kit::Half*>(data)[i]) : static_cast<const float*>(data)[i];
  }
};

}  // namespace opgraft::ops
