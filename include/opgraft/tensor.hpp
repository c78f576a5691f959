// Tensors in host memory: what goes into a model, what comes out, and what a graph holds as constants.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace opgraft {

/// An element type, numbered as ONNX numbers it. A model may hold numbers that have no name here.
enum class DataType : std::int32_t {
  undefined = 0,
  float32 = 1,
  uint8 = 2,
  int8 = 3,
  uint16 = 4,
  int16 = 5,
  int32 = 6,
  int64 = 7,
  string = 8,
  boolean = 9,
  float16 = 10,
  float64 = 11,
  uint32 = 12,
  uint64 = 13,
  bfloat16 = 16,
};

/// Bytes per element, or 0 for a type that a Tensor cannot hold.
std::size_t size_of(DataType type);
/// The NumPy spelling, such as "float32" or "bool".
std::string to_string(DataType type);
/// The inverse of to_string(); an unknown name is an Error.
DataType parse_data_type(std::string_view name);

/// The element type that the C++ type `T` stands for.
template <class T>
constexpr DataType data_type_of() {
  if constexpr (std::is_same_v<T, float>) return DataType::float32;
  if constexpr (std::is_same_v<T, double>) return DataType::float64;
  if constexpr (std::is_same_v<T, bool>) return DataType::boolean;
  if constexpr (std::is_same_v<T, std::int8_t>) return DataType::int8;
  if constexpr (std::is_same_v<T, std::int16_t>) return DataType::int16;
  if constexpr (std::is_same_v<T, std::int32_t>) return DataType::int32;
  if constexpr (std::is_same_v<T, std::int64_t>) return DataType::int64;
  if constexpr (std::is_same_v<T, std::uint8_t>) return DataType::uint8;
  if constexpr (std::is_same_v<T, std::uint16_t>) return DataType::uint16;
  if constexpr (std::is_same_v<T, std::uint32_t>) return DataType::uint32;
  if constexpr (std::is_same_v<T, std::uint64_t>) return DataType::uint64;
  return DataType::undefined;
}

/// IEEE half precision, as bits. Narrowing rounds to the nearest even value.
std::uint16_t to_float16(float value);
/// The value of half-precision bits, exactly.
float from_float16(std::uint16_t bits);

/// The extents of a tensor. In a TensorInfo, -1 is an extent that is only known at run time.
using Dims = std::vector<std::int64_t>;

/// Such as "[?,3,640,640]".
std::string to_string(const Dims& dims);
/// The product of the extents; a negative one, or an overflow, is an Error.
std::size_t element_count(const Dims& dims);

/// An input or output of a model or engine.
struct TensorInfo {
  std::string name;
  DataType type = DataType::undefined;
  Dims dims;

  bool operator==(const TensorInfo&) const = default;
};

/// A dense, row-major tensor. Copies share their elements, as NumPy arrays do; clone() makes new ones.
class Tensor {
 public:
  Tensor() = default;
  /// Filled with zeros.
  Tensor(DataType type, Dims dims);
  /// Takes the vector's memory without copying it.
  template <class T>
  Tensor(Dims dims, std::vector<T> values) {
    auto owner = std::make_shared<std::vector<T>>(std::move(values));
    *this = wrap(data_type_of<T>(), std::move(dims), std::as_writable_bytes(std::span(*owner)), owner);
  }

  /// A tensor over existing memory, which `owner` keeps alive (or the caller does, if there is none).
  static Tensor wrap(DataType type, Dims dims, std::span<std::byte> bytes, const std::shared_ptr<void>& owner = {});
  static Tensor copy_of(DataType type, Dims dims, std::span<const std::byte> bytes);

  DataType type() const { return type_; }
  const Dims& dims() const { return dims_; }
  /// The number of elements.
  std::size_t size() const { return size_; }

  std::span<std::byte> bytes() { return {data_.get(), size_ * size_of(type_)}; }
  std::span<const std::byte> bytes() const { return {data_.get(), size_ * size_of(type_)}; }

  /// The elements in place; an Error unless T is the tensor's type.
  template <class T>
  std::span<T> values() {
    return {static_cast<T*>(data_as(data_type_of<T>())), size_};
  }
  template <class T>
  std::span<const T> values() const {
    return {static_cast<const T*>(data_as(data_type_of<T>())), size_};
  }
  /// A copy of the elements, converted to T.
  template <class T>
  std::vector<T> to_vector() const {
    const Tensor converted = cast(data_type_of<T>());
    return {converted.values<T>().begin(), converted.values<T>().end()};
  }

  /// The same values in another type, or this tensor if it has that type. Floats saturate when they become integers.
  Tensor cast(DataType type) const;
  /// The same elements under other extents.
  Tensor reshaped(Dims dims) const;
  Tensor clone() const;

 private:
  void* data_as(DataType type) const;

  DataType type_ = DataType::undefined;
  Dims dims_;
  std::size_t size_ = 0;
  std::shared_ptr<std::byte> data_;
};

/// A model's inputs or outputs, by name.
using Tensors = std::map<std::string, Tensor, std::less<>>;

/// NumPy's .npy format. Either byte order and Fortran order are read.
Tensor load_npy(const std::filesystem::path& path);
/// Writes NumPy's .npy format.
void save_npy(const Tensor& tensor, const std::filesystem::path& path);

}  // namespace opgraft
