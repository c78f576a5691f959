#pragma once

#include <cstdint>

#include "math.hpp"

namespace opgraft::nms {

/// A candidate as one integer: greedy NMS visits keys in falling order, and no two are equal. From the top it holds the
/// score, the inverted index that breaks ties, and a set bit that the CUDA queue borrows. 0 is no candidate.
using Key = std::uint64_t;

inline constexpr std::uint32_t sign_bit = 0x80000000U;

OPGRAFT_HD inline Key make_key(float score, int index) {
  const auto bits = bits_as<std::uint32_t>(score + 0.F);  // -0 ties with +0
  const std::uint32_t ordered = (bits & sign_bit) != 0 ? ~bits : bits | sign_bit;
  return (Key{ordered} << 32U) | ~(static_cast<std::uint32_t>(index) << 1U);
}

OPGRAFT_HD inline float score_of(Key key) {
  const auto ordered = static_cast<std::uint32_t>(key >> 32U);
  return bits_as<float>((ordered & sign_bit) != 0 ? ordered ^ sign_bit : ~ordered);
}

OPGRAFT_HD inline int index_of(Key key) { return static_cast<int>(~static_cast<std::uint32_t>(key) >> 1U); }

}  // namespace opgraft::nms
