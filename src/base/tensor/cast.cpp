// Conversion between element types, through a block of the widest type of their kind.
#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

#include "base/fail.hpp"
#include "opgraft/tensor.hpp"

namespace opgraft {
namespace {

struct Float16 {
  std::uint16_t bits;
};
struct BFloat16 {
  std::uint16_t bits;
};
struct Boolean {
  std::uint8_t byte;  // Files may hold any non-zero byte for true, which a C++ bool may not.
};

template <class Visitor>
void with_element_type(DataType type, const Visitor& visit) {
  switch (type) {
    case DataType::float16: return visit(Float16{});
    case DataType::bfloat16: return visit(BFloat16{});
    case DataType::float32: return visit(float{});
    case DataType::float64: return visit(double{});
    case DataType::boolean: return visit(Boolean{});
    case DataType::int8: return visit(std::int8_t{});
    case DataType::int16: return visit(std::int16_t{});
    case DataType::int32: return visit(std::int32_t{});
    case DataType::int64: return visit(std::int64_t{});
    case DataType::uint8: return visit(std::uint8_t{});
    case DataType::uint16: return visit(std::uint16_t{});
    case DataType::uint32: return visit(std::uint32_t{});
    case DataType::uint64: return visit(std::uint64_t{});
    default: fail("cannot convert elements of type {}", to_string(type));
  }
}

std::uint16_t to_bfloat16(float value) {
  const auto bits = std::bit_cast<std::uint32_t>(value);
  if (std::isnan(value)) return (bits >> 16U) | 0x40U;
  return (bits + 0x7fffU + ((bits >> 16U) & 1U)) >> 16U;
}

template <class To, class From>
To convert(From value) {
  if constexpr (std::is_same_v<From, Float16>) {
    return convert<To>(from_float16(value.bits));
  } else if constexpr (std::is_same_v<From, BFloat16>) {
    return convert<To>(std::bit_cast<float>(std::uint32_t{value.bits} << 16U));
  } else if constexpr (std::is_same_v<From, Boolean>) {
    return value.byte != 0 ? 1 : 0;
  } else if constexpr (std::is_same_v<To, Float16>) {
    return {to_float16(static_cast<float>(value))};
  } else if constexpr (std::is_same_v<To, BFloat16>) {
    return {to_bfloat16(static_cast<float>(value))};
  } else if constexpr (std::is_same_v<To, Boolean>) {
    return {static_cast<std::uint8_t>(value != 0)};
  } else if constexpr (std::is_integral_v<To> && std::is_floating_point_v<From>) {
    using Limits = std::numeric_limits<To>;
    if (std::isnan(value)) return 0;
    if (value <= static_cast<From>(Limits::min())) return Limits::min();
    return value >= static_cast<From>(Limits::max()) ? Limits::max() : static_cast<To>(value);
  } else {
    return static_cast<To>(value);
  }
}

template <class Wide>
void convert_through(const Tensor& from, Tensor& to) {
  std::array<Wide, 1024> block{};
  for (std::size_t first = 0; first < from.size(); first += block.size()) {
    const std::size_t count = std::min(block.size(), from.size() - first);
    with_element_type(from.type(), [&]<class T>(T element) {
      const std::byte* source = from.bytes().data() + (first * sizeof(T));
      for (std::size_t i = 0; i < count; ++i) {
        std::memcpy(&element, source + (i * sizeof(T)), sizeof(T));  // Wrapped bytes need not be aligned.
        block[i] = convert<Wide>(element);
      }
    });
    with_element_type(to.type(), [&]<class T>(T /*element*/) {
      std::transform(block.begin(), block.begin() + count, reinterpret_cast<T*>(to.bytes().data()) + first,
                     convert<T, Wide>);
    });
  }
}

}  // namespace

Tensor Tensor::cast(DataType type) const {
  if (type == type_) return *this;
  Tensor result(type, dims_);
  switch (type_) {
    case DataType::int8:
    case DataType::int16:
    case DataType::int32:
    case DataType::int64: convert_through<std::int64_t>(*this, result); break;
    case DataType::uint8:
    case DataType::uint16:
    case DataType::uint32:
    case DataType::uint64: convert_through<std::uint64_t>(*this, result); break;
    case DataType::undefined: fail("cannot convert a tensor that holds nothing");
    default: convert_through<double>(*this, result);
  }
  return result;
}

}  // namespace opgraft
