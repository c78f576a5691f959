#pragma once

#include <chrono>
#include <cstdint>
#include <stop_token>
#include <string>

#include "base/files.hpp"
#include "media/video/ffmpeg.hpp"

namespace opgraft::video {

/// The compressed frames of one video in a file, of a camera or at a URL.
class Demuxer {
 public:
  /// Errors do not name the input. `stop` ends any wait.
  Demuxer(const std::string& input, std::stop_token stop);
  Demuxer(const Demuxer&) = delete;
  Demuxer& operator=(const Demuxer&) = delete;

  /// Null when there are no more.
  av::Packet read();
  /// Why there are no more; empty after a proper end.
  const std::string& failure() const { return failure_; }
  bool stopped() const { return stop_.stop_requested(); }

  /// Whether frames come at their own pace, and have no end.
  bool live() const { return live_; }
  /// Whether the file is shorter than it says.
  bool truncated() const { return truncated_; }
  /// Whether it has passed over damage.
  bool skipped() const { return skipped_; }
  /// Whether only the start of the next frame shows where one ends.
  bool has_open_frames() const;
  /// In seconds; 0 if it is unknown.
  double duration() const { return duration_; }
  /// Frames a second, as the stream declares it, or else 25.
  double rate() const { return rate_; }

  av::Stream* stream() const { return stream_; }
  const av::CodecKind* decoder() const { return decoder_; }

 private:
  struct Close {
    void operator()(av::Format* format) const;
  };
  enum class Kind { file, camera, url };

  void open(const std::string& input);
  int open_pipe(const std::string& path);
  void choose_stream();
  void note_skipped_pages(const av::Quiet& quiet);
  void note_skipped_chunks();
  void restart_patience();
  bool out_of_patience() const;
  std::string describe(int status) const;

  Kind kind_;
  std::stop_token stop_;
  std::chrono::steady_clock::time_point deadline_;
  File pipe_;
  std::string whole_file_;  ///< Its path, if it is as long as it says.
  std::int64_t packets_ = 0;
  std::unique_ptr<av::Format, Close> format_;
  int index_ = 0;
  av::Stream* stream_ = nullptr;
  const av::CodecKind* decoder_ = nullptr;
  bool live_ = false;
  bool truncated_ = false;
  bool skipped_ = false;
  double duration_ = 0;
  double rate_ = 0;
  std::string failure_;
};

}  // namespace opgraft::video
