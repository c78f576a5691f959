// Arithmetic that means the same for every element type, on both devices.
#pragma once

#include <opgraft/op.hpp>

#include <cmath>
#include <cstdint>
#include <type_traits>

namespace opgraft::ops {

using Numbers = kit::OneOf<float, kit::Half, std::int32_t, std::int64_t>;

/// Values and the coordinates at which they are sampled.
using FloatsAndCoordinates =
    kit::OneOf<kit::Mix<float, float>, kit::Mix<kit::Half, float>, kit::Mix<kit::Half, kit::Half>>;

/// What a T is computed in.
template <class T>
using Computed = std::conditional_t<std::is_integral_v<T>, T, float>;

/// Integers wrap round, here and in `times`.
template <class T>
OPGRAFT_HD T plus(T a, T b) {
  if constexpr (std::is_integral_v<T>) {
    return static_cast<T>(static_cast<std::make_unsigned_t<T>>(a) + static_cast<std::make_unsigned_t<T>>(b));
  } else {
    return a + b;
  }
}

template <class T>
OPGRAFT_HD T times(T a, T b) {
  if constexpr (std::is_integral_v<T>) {
    return static_cast<T>(static_cast<std::make_unsigned_t<T>>(a) * static_cast<std::make_unsigned_t<T>>(b));
  } else {
    return a * b;
  }
}

template <class T>
OPGRAFT_HD bool is_nan([[maybe_unused]] T value) {
  if constexpr (std::is_integral_v<T>) {
    return false;
  } else {
    return std::isnan(static_cast<float>(value));
  }
}

/// Whether `a` comes after `b` when NaN is the greatest.
template <class T>
OPGRAFT_HD bool exceeds(T a, T b) {
  return !(a <= b) && !is_nan(b);
}

/// NaN becomes `low`.
OPGRAFT_HD inline float clamped(float value, float low, float high) {
  if (!(value > low)) return low;
  return value < high ? value : high;
}

/// a * b + c, for sums whose last bit decides nothing. A GPU fuses it even where the build forbids that elsewhere.
OPGRAFT_HD inline float multiply_add(float a, float b, float c) {
#ifdef __CUDA_ARCH__
  return fmaf(a, b, c);
#else
  return (a * b) + c;
#endif
}

}  // namespace opgraft::ops
