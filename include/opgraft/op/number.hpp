// The element types of tensors.
#pragma once

#include <opgraft/descriptor.h>

#include <cmath>
#include <cstdint>
#include <cstring>
#include <type_traits>

// OPGRAFT_CUDA is defined in every source of a library that has CUDA kernels; __CUDACC__ only in its .cu files.
#if defined(__CUDACC__) && !defined(OPGRAFT_CUDA)
#define OPGRAFT_CUDA 1
#endif

/// Marks a function that runs on the CPU and on the GPU.
#ifdef __CUDACC__
#define OPGRAFT_HD __host__ __device__
#else
#define OPGRAFT_HD
#endif

namespace opgraft::kit {
namespace detail {

template <class To, class From>
OPGRAFT_HD To bit_cast(From from) {
  To to;
  memcpy(&to, &from, sizeof(To));
  return to;
}

inline float half_to_float(std::uint16_t half) {
  const std::uint32_t sign = (half & 0x8000U) << 16U;
  const std::uint32_t rest = half & 0x7FFFU;
  if (rest >= 0x7C00U) return bit_cast<float>(sign | 0x7F800000U | (rest << 13U));
  if (rest >= 0x0400U) return bit_cast<float>(sign | ((rest << 13U) + 0x38000000U));
  return bit_cast<float>(sign | bit_cast<std::uint32_t>(static_cast<float>(rest) * 0x1p-24F));
}

inline std::uint16_t float_to_half(float value) {
  const std::uint32_t sign = (bit_cast<std::uint32_t>(value) >> 16U) & 0x8000U;
  const std::uint32_t rest = bit_cast<std::uint32_t>(value) & 0x7FFFFFFFU;
  std::uint32_t half = rest > 0x7F800000U ? 0x7E00U : 0x7C00U;
  if (rest < 0x38800000U) {  // Subnormal: adding 0.5 leaves the rounded result in the low mantissa bits.
    half = bit_cast<std::uint32_t>(bit_cast<float>(rest) + 0.5F) - 0x3F000000U;
  } else if (rest < 0x47800000U) {
    half = (rest - 0x38000000U + 0x0FFFU + ((rest >> 13U) & 1U)) >> 13U;
  }
  return static_cast<std::uint16_t>(sign | half);
}

}  // namespace detail

/// IEEE fp16, laid out as CUDA's __half. It converts to and from float, rounding to nearest even; compute in float.
struct Half {
  std::uint16_t bits;

  Half() = default;
  OPGRAFT_HD Half(float value) {
#ifdef __CUDA_ARCH__
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
#else
    bits = detail::float_to_half(value);
#endif
  }
  OPGRAFT_HD operator float() const {
#ifdef __CUDA_ARCH__
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
    return value;
#else
    return detail::half_to_float(bits);
#endif
  }
};

/// The upper half of a float, laid out as CUDA's __nv_bfloat16. It converts as Half does.
struct BFloat16 {
  std::uint16_t bits;

  BFloat16() = default;
  OPGRAFT_HD BFloat16(float value) {
    const auto wide = detail::bit_cast<std::uint32_t>(value);
    const bool is_nan = (wide & 0x7FFFFFFFU) > 0x7F800000U;
    bits = static_cast<std::uint16_t>(is_nan ? 0x7FC0U : (wide + 0x7FFFU + ((wide >> 16U) & 1U)) >> 16U);
  }
  OPGRAFT_HD operator float() const { return detail::bit_cast<float>(static_cast<std::uint32_t>(bits) << 16U); }
};

/// The number that `element` stands for. Only int8 is scaled.
template <class T>
OPGRAFT_HD auto dequantize(T element, [[maybe_unused]] float scale) {
  if constexpr (std::is_same_v<T, std::int8_t>) {
    return static_cast<float>(element) * scale;
  } else {
    return element;
  }
}

/// The nearest `T` to `value`. Only int8 is scaled, and it saturates.
template <class T, class Number>
OPGRAFT_HD T quantize(Number value, [[maybe_unused]] float scale) {
  if constexpr (std::is_same_v<T, std::int8_t>) {
    return static_cast<T>(fminf(fmaxf(rintf(static_cast<float>(value) / scale), -128.F), 127.F));
  } else {
    return static_cast<T>(value);
  }
}

namespace detail {

template <class T>
constexpr std::int32_t type_code() {
  if (std::is_same_v<T, float>) return OPGRAFT_TYPE_FLOAT32;
  if (std::is_same_v<T, Half>) return OPGRAFT_TYPE_FLOAT16;
  if (std::is_same_v<T, BFloat16>) return OPGRAFT_TYPE_BFLOAT16;
  if (std::is_same_v<T, std::int8_t>) return OPGRAFT_TYPE_INT8;
  if (std::is_same_v<T, std::uint8_t>) return OPGRAFT_TYPE_UINT8;
  if (std::is_same_v<T, std::int32_t>) return OPGRAFT_TYPE_INT32;
  if (std::is_same_v<T, std::int64_t>) return OPGRAFT_TYPE_INT64;
  if (std::is_same_v<T, bool>) return OPGRAFT_TYPE_BOOL;
  return OPGRAFT_TYPE_NONE;
}

}  // namespace detail
}  // namespace opgraft::kit
