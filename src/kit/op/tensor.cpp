#include "kit/op/tensor.hpp"

#include "kit/op/refuse.hpp"

namespace opgraft::op {

std::string to_string(Type type) {
  switch (type) {
    case Type::none: return "none";
    case Type::float32: return "float32";
    case Type::uint8: return "uint8";
    case Type::int8: return "int8";
    case Type::int16: return "int16";
    case Type::int32: return "int32";
    case Type::int64: return "int64";
    case Type::string: return "string";
    case Type::boolean: return "bool";
    case Type::float16: return "float16";
    case Type::float64: return "float64";
    case Type::bfloat16: return "bfloat16";
  }
  return "type " + std::to_string(static_cast<int>(type));
}

std::string to_string(Format format) {
  switch (format) {
    case Format::linear: return "linear";
    case Format::hwc8: return "hwc8";
  }
  return "format " + std::to_string(static_cast<int>(format));
}

std::string to_string(const Shape& shape) {
  return "[" + join(shape, ",", [](std::int64_t extent) { return extent < 0 ? "?" : std::to_string(extent); }) + "]";
}

std::size_t size_of(Type type) {
  switch (type) {
    case Type::uint8:
    case Type::int8:
    case Type::boolean: return 1;
    case Type::int16:
    case Type::float16:
    case Type::bfloat16: return 2;
    case Type::float32:
    case Type::int32: return 4;
    case Type::int64:
    case Type::float64: return 8;
    default: return 0;
  }
}

std::size_t byte_size(const Tensor& tensor) {
  std::size_t bytes = size_of(tensor.type);
  for (std::size_t axis = 0; axis < tensor.shape.size(); ++axis) {
    const auto extent = static_cast<std::size_t>(tensor.shape[axis]);
    const bool padded = tensor.format == Format::hwc8 && axis == 1;
    if (tensor.shape[axis] < 0 || __builtin_mul_overflow(bytes, padded ? (extent + 7) / 8 * 8 : extent, &bytes)) {
      refuse("a tensor of shape ", to_string(tensor.shape), " cannot be stored");
    }
  }
  return bytes;
}

InputShapes shapes_of(std::span<const Tensor> tensors) {
  InputShapes shapes(tensors.size());
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    if (tensors[i].type != Type::none) shapes[i] = tensors[i].shape;
  }
  return shapes;
}

}  // namespace opgraft::op
