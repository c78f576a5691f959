// What the first bytes of a plan tell without TensorRT.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string_view>

#include "tensorrt/abi/version.hpp"

namespace opgraft::trt {

struct PlanHeader {
  static constexpr std::size_t size = 32;

  /// Plans from before TensorRT 8.6 do not name their release.
  std::optional<Version> version;
  /// Of the whole plan. Only those older plans state it.
  std::optional<std::uint64_t> bytes;

  /// Nothing if `start` is not how a plan starts.
  static std::optional<PlanHeader> read(std::string_view start) {
    if (start.size() < size) return std::nullopt;
    if (start.starts_with("ftrt")) {
      const auto byte = [&](std::size_t offset) { return static_cast<std::uint8_t>(start[offset]); };
      return PlanHeader{Version{byte(24), byte(25), byte(26)}, std::nullopt};
    }
    if (!start.starts_with("ptrt")) return std::nullopt;
    // The count is of the bytes that follow it.
    std::uint64_t rest = 0;
    std::memcpy(&rest, start.data() + 16, sizeof rest);
    return PlanHeader{std::nullopt, 24 + rest};
  }
};

/// The first release whose plans name it, and whose registry can load a library.
inline constexpr Version release_8_6{8, 6, 0};

}  // namespace opgraft::trt
