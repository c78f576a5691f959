#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <mutex>

#include "media/video/ffmpeg.hpp"

namespace opgraft::video {

/// A live stream's compressed frames, on their way to the decoder. If that falls behind, it goes on from a key frame.
class PacketQueue {
 public:
  using Clock = std::chrono::steady_clock;

  void push(av::Packet packet, Clock::time_point now = Clock::now());
  void close();

  /// Waits for a packet, and adds those that were skipped before it to `skipped`. Null once it is closed and empty.
  av::Packet pop(std::int64_t& skipped);

 private:
  struct Waiting {
    av::Packet packet;
    Clock::time_point since;
  };

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Waiting> waiting_;
  std::int64_t skipped_ = 0;
  bool closed_ = false;
};

}  // namespace opgraft::video
