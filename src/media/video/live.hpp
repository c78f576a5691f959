#pragma once

#include <functional>
#include <memory>
#include <string>

#include "media/video/decoder.hpp"
#include "opgraft/frames.hpp"

namespace opgraft::video {

struct LiveFrame {
  av::Picture picture;
  std::uint32_t orientation = 1;
  VideoPosition position;
};

/// Neither may wait.
struct LiveHandlers {
  std::function<void(LiveFrame frame)> on_frame;
  /// Completes "NAME ...", when the stream is lost and when it is back.
  std::function<void(const std::string& news)> on_news;
};

/// Decodes a live stream until `stop`, and opens `input` again whenever it is lost. Numbers and times go on across
/// that.
void watch(const std::string& input, std::unique_ptr<Demuxer> opened, const Nvdec* gpu, const std::stop_token& stop,
           const LiveHandlers& handlers);

}  // namespace opgraft::video
