// Finds an installed FFmpeg.
#pragma once

#include <cstddef>
#include <filesystem>
#include <string_view>

namespace opgraft::video {

struct Installation {
  /// Where its libraries are; empty for the system's search path.
  std::filesystem::path folder;
  /// The position in `av::releases`.
  std::size_t release = 0;

  /// Loads one of its libraries for good.
  void* open(std::string_view name, int major) const;
};

/// The folder that OPGRAFT_FFMPEG names. Without that, the newest known release in the first of these that has one: the
/// active conda environment, the system, and pip's `av` package.
Installation find_installation();

}  // namespace opgraft::video
