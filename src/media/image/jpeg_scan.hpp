// A GPU decodes a JPEG with a hole in it without a word. Counting its blocks finds that, far faster than decoding them.
#pragma once

#include <cstdint>
#include <vector>

#include "media/image/jpeg_codes.hpp"

namespace opgraft::image {

/// The one scan of a sequential JPEG, which is a row of equal units.
struct JpegScan {
  struct Component {
    HuffmanTable dc;
    HuffmanTable ac;
    int blocks;  ///< In each unit.
  };

  std::vector<Component> components;
  std::int64_t units = 0;
  /// The units from one restart marker to the next, or 0.
  std::int64_t restart_interval = 0;
  /// To the end of the file.
  Bytes data;
};

/// Whether its data is exactly its blocks, followed by the marker that ends the picture.
bool is_whole(const JpegScan& scan);

}  // namespace opgraft::image
