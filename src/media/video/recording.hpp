#pragma once

#include <memory>
#include <optional>
#include <string>

#include "media/video/colours.hpp"
#include "media/video/decoder.hpp"
#include "opgraft/frames.hpp"

namespace opgraft::video {

/// Every good frame of a video that has an end.
class Recording {
 public:
  Recording(std::unique_ptr<Demuxer> demuxer, Nvdec* gpu);

  /// A frame's pixels and position; nothing at the end. Throws there instead if the video was truncated or damaged.
  std::optional<Frame> next();

 private:
  bool is_incomplete(const av::RawPacket* packet) const;
  void feed();
  void check_whole() const;

  std::unique_ptr<Demuxer> demuxer_;
  Decoder decoder_;
  ToRgb to_rgb_;
  av::Packet ahead_;  ///< The next to be sent, which shows whether one is the last.
  bool fed_all_ = false;
  bool is_cut_ = false;
  std::int64_t decoded_ = 0;
  std::int64_t damaged_ = 0;
};

}  // namespace opgraft::video
