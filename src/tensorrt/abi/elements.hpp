// Between TensorRT's element types and extents, and the ONNX numbers and plain vectors that the rest of opgraft uses.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "opgraft/descriptor.h"
#include "opgraft/error.hpp"
#include "tensorrt/abi/types.hpp"
#include "tensorrt/abi/version.hpp"

namespace opgraft::trt {

inline constexpr std::array<std::pair<ElementType, std::int32_t>, 8> onnx_types{{
    {ElementType::float32, OPGRAFT_TYPE_FLOAT32},
    {ElementType::float16, OPGRAFT_TYPE_FLOAT16},
    {ElementType::int8, OPGRAFT_TYPE_INT8},
    {ElementType::int32, OPGRAFT_TYPE_INT32},
    {ElementType::boolean, OPGRAFT_TYPE_BOOL},
    {ElementType::uint8, OPGRAFT_TYPE_UINT8},
    {ElementType::bfloat16, OPGRAFT_TYPE_BFLOAT16},
    {ElementType::int64, OPGRAFT_TYPE_INT64},
}};

/// `Onnx` is an enumeration numbered as ONNX's types. A type that opgraft has no use for becomes 0.
template <class Onnx>
constexpr Onnx to_onnx(ElementType type) {
  for (const auto& [ours, number] : onnx_types) {
    if (ours == type) return static_cast<Onnx>(number);
  }
  return Onnx{};
}

template <class Onnx>
constexpr std::optional<ElementType> from_onnx(Onnx type) {
  for (const auto& [ours, number] : onnx_types) {
    if (number == static_cast<std::int32_t>(type)) return ours;
  }
  return std::nullopt;
}

constexpr bool has_type(Major major, ElementType type) { return major != Major::v8 || type <= ElementType::uint8; }

/// Engines may have uint8 and bool tensors, but no plugin is given one.
constexpr bool reaches_plugins(Major major, ElementType type) {
  return has_type(major, type) && type != ElementType::uint8 && type != ElementType::boolean;
}

/// Before 11, the builder may change a tensor between float32, float16 and int8 after it has asked for output types.
constexpr bool chooses_precision(Major major) { return major != Major::v11; }

/// Nothing for a failed query or an absent tensor.
template <class E>
std::optional<std::vector<std::int64_t>> to_shape(const Extents<E>& dims) {
  if (dims.rank < 0 || dims.rank > max_rank) return std::nullopt;
  return std::vector<std::int64_t>(dims.extent.begin(), dims.extent.begin() + dims.rank);
}

template <class E>
Extents<E> to_extents(const std::vector<std::int64_t>& shape) {
  if (shape.size() > max_rank) throw Error("TensorRT allows 8 axes, not " + std::to_string(shape.size()));
  Extents<E> dims{static_cast<std::int32_t>(shape.size()), {}};
  std::transform(shape.begin(), shape.end(), dims.extent.begin(), [](std::int64_t extent) {
    if (!std::in_range<E>(extent)) throw Error("the extent " + std::to_string(extent) + " is too large for TensorRT 8");
    return static_cast<E>(extent);
  });
  return dims;
}

}  // namespace opgraft::trt
