#pragma once

#include <cmath>
#include <cstdint>
#include <cstring>

#include <opgraft/op/number.hpp>

// Arithmetic that gives the same bits on the CPU and the GPU, so that both order near-equal scores alike. It relies on
// the build forbidding fused multiply-adds.
namespace opgraft::nms {

template <class To, class From>
OPGRAFT_HD To bits_as(From from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  std::memcpy(&to, &from, sizeof to);
  return to;
}

/// Which operand wins when one is NaN differs between devices; no result may depend on it.
OPGRAFT_HD inline float smaller(float a, float b) {
#ifdef __CUDA_ARCH__
  return fminf(a, b);
#else
  return a < b ? a : b;
#endif
}

OPGRAFT_HD inline float larger(float a, float b) {
#ifdef __CUDA_ARCH__
  return fmaxf(a, b);
#else
  return a > b ? a : b;
#endif
}

OPGRAFT_HD inline int lowest_bit(std::uint32_t bits) {
#ifdef __CUDA_ARCH__
  return __ffs(static_cast<int>(bits)) - 1;
#else
  return __builtin_ctz(bits);
#endif
}

/// e^x within 1e-6 relative for |x| < 10. Positive coefficients make it monotonic in spite of rounding.
OPGRAFT_HD inline float exponential(float x) {
  const float power = x * 1.44269504F;
  if (power < -126.F) return 0;
  if (!(power < 128.F)) return power * INFINITY;  // NaN stays NaN
  const int truncated = static_cast<int>(power);
  const int whole = static_cast<float>(truncated) > power ? truncated - 1 : truncated;
  const float f = power - static_cast<float>(whole);
  const float fraction =
      1.F + f * (0.69314706F +
                 f * (0.24022932F + f * (0.05548522F + f * (0.009675539F + f * (0.0012467306F + f * 0.00021614079F)))));
  return fraction * bits_as<float>((whole + 127) << 23);
}

OPGRAFT_HD inline float sigmoid(float x) { return 1.F / (1.F + exponential(-x)); }

/// What arithmetic in the tensor's own type would give.
OPGRAFT_HD inline float rounded(float x, bool to_half) { return to_half ? static_cast<float>(kit::Half(x)) : x; }

/// Turns "at least x" into "above", the only comparison the core makes.
inline float just_below(float x) { return std::nextafter(x, -INFINITY); }

}  // namespace opgraft::nms
