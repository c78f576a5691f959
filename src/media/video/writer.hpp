#pragma once

#include <exception>
#include <filesystem>

#include "base/output.hpp"
#include "media/video/colours.hpp"
#include "opgraft/frames.hpp"

namespace opgraft::video {

/// The videos that a Writer wrote.
OutputKind drawings();

/// Writes an MP4 of H.264, or of MPEG-4 where FFmpeg has no encoder for that. Frames keep their times.
///
/// A recording's appears at finish(). A live stream's grows in view, and plays however the process ends.
class Writer {
 public:
  /// Takes its size and rate from `first`, which it does not write.
  Writer(const std::filesystem::path& path, const Frame& first);

  void write(const Image& image, double time);
  void finish();

 private:
  struct Free {
    void operator()(av::Format* format) const;
    void operator()(av::Io* io) const;
  };

  void open_encoder(int width, int height, double rate);
  void open_container();
  void encode(av::RawPicture* picture);
  void check(int status);

  std::filesystem::path path_;
  bool live_;
  OutputFile file_;
  std::exception_ptr failure_;  ///< From the file, which must not throw through FFmpeg.
  FromRgb from_rgb_;
  std::int64_t period_;
  std::int64_t last_stamp_ = -1;
  std::int64_t skipped_ticks_ = 0;
  av::Owned<av::Codec> codec_;
  std::unique_ptr<av::Io, Free> io_;
  std::unique_ptr<av::Format, Free> format_;
  av::Stream* stream_ = nullptr;
};

}  // namespace opgraft::video
