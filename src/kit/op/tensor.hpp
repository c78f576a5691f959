// How a host describes tensors to an operator.
#pragma once

#include <opgraft/descriptor.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace opgraft::op {

/// Numbered as in ONNX, so a cast converts. `int16`, `float64` and `string` occur in attributes only.
enum class Type : std::int32_t {
  none = OPGRAFT_TYPE_NONE,
  float32 = OPGRAFT_TYPE_FLOAT32,
  uint8 = OPGRAFT_TYPE_UINT8,
  int8 = OPGRAFT_TYPE_INT8,
  int16 = 5,
  int32 = OPGRAFT_TYPE_INT32,
  int64 = OPGRAFT_TYPE_INT64,
  string = OPGRAFT_TYPE_STRING,
  boolean = OPGRAFT_TYPE_BOOL,
  float16 = OPGRAFT_TYPE_FLOAT16,
  float64 = 11,
  bfloat16 = OPGRAFT_TYPE_BFLOAT16,
};
enum class Format : std::int32_t { linear = OPGRAFT_FORMAT_LINEAR, hwc8 = OPGRAFT_FORMAT_HWC8 };
enum class Device : std::int32_t { cpu = OPGRAFT_DEVICE_CPU, cuda = OPGRAFT_DEVICE_CUDA };

/// A negative extent is unknown until run time.
using Shape = std::vector<std::int64_t>;
/// One per input of a node; empty where an optional input is absent.
using InputShapes = std::vector<std::optional<Shape>>;

/// Borrowed memory. A default-constructed one is an absent input.
struct Tensor {
  Type type = Type::none;
  Shape shape = {};
  void* data = nullptr;
  Format format = Format::linear;
  float scale = 1;
};

std::string to_string(Type type);
std::string to_string(Format format);
std::string to_string(const Shape& shape);

/// Bytes per element; 0 for `none` and unknown types.
std::size_t size_of(Type type);
/// The bytes that `tensor` occupies, with its format's padding.
std::size_t byte_size(const Tensor& tensor);
InputShapes shapes_of(std::span<const Tensor> tensors);

}  // namespace opgraft::op
