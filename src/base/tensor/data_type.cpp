#include <array>
#include <bit>
#include <cmath>

#include "base/fail.hpp"
#include "opgraft/tensor.hpp"

namespace opgraft {
namespace {

struct TypeRow {
  DataType type;
  std::string_view name;
  std::size_t size;
};

constexpr std::array<TypeRow, 15> type_rows{{
    {DataType::undefined, "undefined", 0},
    {DataType::float32, "float32", 4},
    {DataType::uint8, "uint8", 1},
    {DataType::int8, "int8", 1},
    {DataType::uint16, "uint16", 2},
    {DataType::int16, "int16", 2},
    {DataType::int32, "int32", 4},
    {DataType::int64, "int64", 8},
    {DataType::string, "string", 0},
    {DataType::boolean, "bool", 1},
    {DataType::float16, "float16", 2},
    {DataType::float64, "float64", 8},
    {DataType::uint32, "uint32", 4},
    {DataType::uint64, "uint64", 8},
    {DataType::bfloat16, "bfloat16", 2},
}};

}  // namespace

std::size_t size_of(DataType type) {
  for (const TypeRow& row : type_rows) {
    if (row.type == type) return row.size;
  }
  return 0;
}

std::string to_string(DataType type) {
  for (const TypeRow& row : type_rows) {
    if (row.type == type) return std::string(row.name);
  }
  return fmt::format("ONNX type {}", static_cast<int>(type));
}

DataType parse_data_type(std::string_view name) {
  for (const TypeRow& row : type_rows) {
    if (row.name == name) return row.type;
  }
  fail("unknown element type '{}'; expected one such as float32, float16, int32, int64, uint8 or bool", name);
}

std::uint16_t to_float16(float value) {
  const auto bits = std::bit_cast<std::uint32_t>(value);
  const std::uint32_t sign = (bits >> 16U) & 0x8000U;
  const float magnitude = std::fabs(value);
  if (std::isnan(value)) return sign | 0x7e00U;
  if (magnitude >= 65520.F) return sign | 0x7c00U;
  if (magnitude < 0x1p-14F) return sign | static_cast<std::uint32_t>(std::nearbyint(magnitude * 0x1p24F));
  const std::uint32_t rebiased = (bits & 0x7fffffffU) - ((127U - 15U) << 23U);
  const std::uint32_t odd = (rebiased >> 13U) & 1U;
  return sign | ((rebiased + 0xfffU + odd) >> 13U);
}

float from_float16(std::uint16_t bits) {
  const std::uint32_t sign = (bits & 0x8000U) << 16U;
  const std::uint32_t rest = bits & 0x7fffU;
  if (rest >= 0x7c00U) return std::bit_cast<float>(sign | 0x7f800000U | (rest << 13U));
  if (rest < 0x400U) {
    return std::bit_cast<float>(sign | std::bit_cast<std::uint32_t>(static_cast<float>(rest) * 0x1p-24F));
  }
  return std::bit_cast<float>(sign | ((rest << 13U) + ((127U - 15U) << 23U)));
}

}  // namespace opgraft
