// The TensorRT generations whose binary interface this folder describes.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>

namespace opgraft::trt {

enum class Major : std::int32_t { v8 = 8, v10 = 10, v11 = 11 };

inline constexpr std::array majors_newest_first{Major::v11, Major::v10, Major::v8};

constexpr std::optional<Major> known_major(std::int32_t number) {
  for (const Major major : majors_newest_first) {
    if (static_cast<std::int32_t>(major) == number) return major;
  }
  return std::nullopt;
}

/// A slot or an enumerator that moved between generations.
struct PerMajor {
  static constexpr int absent = -1;

  int v8;
  int v10;
  int v11;

  constexpr int operator[](Major major) const {
    if (major == Major::v8) return v8;
    return major == Major::v10 ? v10 : v11;
  }
  constexpr bool exists(Major major) const { return (*this)[major] != absent; }
};

/// The integer that holds one extent of a tensor.
template <Major M>
using Extent = std::conditional_t<M == Major::v8, std::int32_t, std::int64_t>;

/// Turns a generation known at run time into a template argument: `visit(major, []<Major M>() { ... })`.
template <class Visitor>
decltype(auto) visit(Major major, Visitor&& visitor) {
  if (major == Major::v8) return visitor.template operator()<Major::v8>();
  if (major == Major::v10) return visitor.template operator()<Major::v10>();
  return visitor.template operator()<Major::v11>();
}

struct Version {
  std::int32_t major = 0;
  std::int32_t minor = 0;
  std::int32_t patch = 0;

  /// From getInferLibVersion(), which gained a digit in TensorRT 10: 8503, but 101601.
  static constexpr Version decode(std::int32_t code) {
    const std::int32_t unit = code < 100000 ? 1000 : 10000;
    return {code / unit, code % unit / 100, code % 100};
  }
  constexpr std::int32_t encode() const { return major * (major < 10 ? 1000 : 10000) + minor * 100 + patch; }
  std::string text() const { return std::to_string(major) + '.' + std::to_string(minor) + '.' + std::to_string(patch); }

  auto operator<=>(const Version&) const = default;
};

/// The release whose layouts a generation's declarations follow. It is also the oldest that opgraft supports.
constexpr Version first_supported(Major major) {
  return {static_cast<std::int32_t>(major), major == Major::v8 ? 5 : 0, 0};
}

/// The release that began to load plugin libraries through functions that they export.
inline constexpr Version first_with_entry_points{8, 6, 0};

/// Such as "libnvinfer_plugin.so.10" for the stem "nvinfer_plugin".
inline std::string soname(std::string_view stem, Major major) {
  return "lib" + std::string(stem) + ".so." + std::to_string(static_cast<std::int32_t>(major));
}

}  // namespace opgraft::trt
