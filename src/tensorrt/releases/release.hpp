// The releases of TensorRT that the tables in this folder describe.
#pragma once

#include <compare>
#include <cstdint>
#include <string>

namespace opgraft::trt {

struct Release {
  int major = 0;
  int minor = 0;

  auto operator<=>(const Release&) const = default;
  std::string text() const { return std::to_string(major) + '.' + std::to_string(minor); }
  constexpr bool is_supported() const {
    return major == 8 ? minor == 5 || minor == 6 : (major == 10 || major == 11) && minor >= 0;
  }
};

/// From `first` up to, but not including, `end`.
struct Releases {
  Release first{8, 5};
  Release end{12, 0};

  constexpr bool contains(Release release) const { return first <= release && release < end; }
};

inline constexpr Releases every_release;
constexpr Releases before(int major, int minor) { return {.end = {major, minor}}; }
constexpr Releases since(int major, int minor) { return {.first = {major, minor}}; }

/// The one release on which engines have been run. All else is read from NVIDIA's parser and its documents.
inline constexpr Release executed_release{8, 5};

/// The tables were compared with ONNX's operators up to this opset. A later one may change the meaning of any.
inline constexpr std::int64_t reviewed_opset = 29;

/// The newest opset that the release's parser was written for. It reads a newer one without complaint.
constexpr std::int64_t newest_opset(Release release) {
  if (release.major == 8) return 17;
  if (release < Release{10, 9}) return 20;
  return release < Release{10, 14} ? 22 : 24;
}

inline constexpr int most_axes = 8;

}  // namespace opgraft::trt
