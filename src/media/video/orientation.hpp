#pragma once

#include <cstdint>

#include "media/video/demuxer.hpp"

namespace opgraft::video {

/// How to turn a video's frames upright, as an EXIF orientation. The container says so, or else the codec.
class Orientation {
 public:
  explicit Orientation(const Demuxer& demuxer);

  /// Of the next picture.
  std::uint32_t of(av::RawPicture* picture);

 private:
  std::uint32_t containers_;
  bool is_said_once_;  ///< H.264's decoder marks only the picture with the message, which holds to the next key frame.
  std::uint32_t codecs_ = 1;
};

}  // namespace opgraft::video
