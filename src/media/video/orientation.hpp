#pragma once

#include <cstdint>

#include "media/video/ffmpeg.hpp"

namespace opgraft::video {

/// How to turn a video's frames upright, as an EXIF orientation. The container says so, or else the codec.
class Orientation {
 public:
  explicit Orientation(av::Stream* stream);

  /// Of the next picture. A codec says it only now and then, so what it said last still holds.
  std::uint32_t of(av::RawPicture* picture);

 private:
  std::uint32_t containers_;
  std::uint32_t codecs_ = 1;
};

}  // namespace opgraft::video
