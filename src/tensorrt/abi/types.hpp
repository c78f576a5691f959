// The enumerations and plain structs that cross the boundary. `E` is the generation's Extent.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

struct CUstream_st;

namespace opgraft::trt {

inline constexpr int max_rank = 8;
/// The builder stops asking a plugin about formats once it has accepted this many combinations.
inline constexpr std::int32_t default_combination_limit = 100;
/// For a plugin's name, version and namespace, with the terminator.
inline constexpr std::size_t max_identity_bytes = 1024;

enum class ElementType : std::int32_t {
  float32 = 0,
  float16 = 1,
  int8 = 2,
  int32 = 3,
  boolean = 4,
  uint8 = 5,
  float8 = 6,
  bfloat16 = 7,
  int64 = 8,
};

enum class TensorFormat : std::int32_t {
  linear = 0,
  chw2 = 1,
  hwc8 = 2,
  chw4 = 3,
  chw16 = 4,
  chw32 = 5,
  dhwc8 = 6,
  cdhw32 = 7,
  hwc = 8,
  dla_linear = 9,
  dla_hwc4 = 10,
  hwc16 = 11,
  dhwc = 12,
};

enum class FieldType : std::int32_t {
  float16 = 0,
  float32 = 1,
  float64 = 2,
  int8 = 3,
  int16 = 4,
  int32 = 5,
  chars = 6,
  dims = 7,
  bytes = 8,
  bfloat16 = 9,  // From TensorRT 10, as is int64.
  int64 = 10,
};

/// A negative rank marks a failed query; an extent of -1 is only known at run time.
template <class E>
struct Extents {
  std::int32_t rank;
  std::array<E, max_rank> extent;
};

template <class E>
struct TensorDesc {
  Extents<E> dims;
  ElementType type;
  TensorFormat format;
  float scale;  ///< Of an int8 tensor.
};

/// A tensor over a whole optimization profile.
template <class E>
struct TensorRange {
  TensorDesc<E> desc;
  Extents<E> min;
  Extents<E> max;
  Extents<E> opt;
};

/// TensorRT 8 does not tell a plugin the optimum.
template <>
struct TensorRange<std::int32_t> {
  TensorDesc<std::int32_t> desc;
  Extents<std::int32_t> min;
  Extents<std::int32_t> max;
};

/// An attribute on its way to a plugin. `length` counts elements.
struct Field {
  const char* name;
  const void* data;
  FieldType type;
  std::int32_t length;
};

struct FieldList {
  std::int32_t count;
  const Field* fields;
};

}  // namespace opgraft::trt
