// Exports have int64 indices, which TensorRT 8 turns into int32.
#pragma once

#include <opgraft/op.hpp>

#include <algorithm>
#include <cstdint>
#include <type_traits>

namespace opgraft::ops {

using NumbersAndIndices = kit::OneOf<kit::Mix<float, std::int32_t>, kit::Mix<float, std::int64_t>,
                                     kit::Mix<kit::Half, std::int32_t>, kit::Mix<kit::Half, std::int64_t>,
                                     kit::Mix<std::int32_t, std::int32_t>, kit::Mix<std::int32_t, std::int64_t>,
                                     kit::Mix<std::int64_t, std::int32_t>, kit::Mix<std::int64_t, std::int64_t>>;

struct Indices {
  const void* data;
  bool is_wide;

  template <class Index>
  static Indices of(const Index* values) {
    return {values, std::is_same_v<Index, std::int64_t>};
  }

  /// One that is beyond 32 bits stays out of every tensor's range.
  OPGRAFT_HD int operator[](int i) const {
    if (!is_wide) return static_cast<const int*>(data)[i];
    return static_cast<int>(std::clamp<std::int64_t>(static_cast<const std::int64_t*>(data)[i], INT32_MIN, INT32_MAX));
  }
};

}  // namespace opgraft::ops
