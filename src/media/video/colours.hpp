// Between a video's pixels and RGB.
#pragma once

#include <array>
#include <cstdint>

#include "media/video/ffmpeg.hpp"
#include "media/video/nvdec.hpp"
#include "opgraft/frames.hpp"

namespace opgraft::video {

/// Follows each picture's own size, matrix and range. One without tags is BT.601 of limited range, as FFmpeg has it.
class ToRgb {
 public:
  /// `gpu` is what the pictures' decoder was given.
  explicit ToRgb(Nvdec* gpu) : gpu_(gpu) {}

  /// Gives `frame` its pixels, which stay on the GPU if they can.
  void fill(Frame& frame, av::RawPicture* picture, std::uint32_t orientation);

 private:
  Image on_cpu(av::RawPicture* picture, std::uint32_t orientation);

  Nvdec* gpu_;
  std::array<int, 5> prepared_for_{};
  av::Owned<av::Scaler> scaler_;
  av::Picture rgb_;
};

/// To 4:2:0 in BT.709 of limited range, at one size.
class FromRgb {
 public:
  FromRgb(int width, int height) : width_(width), height_(height) {}

  av::Picture operator()(const Image& image);

 private:
  int width_;
  int height_;
  std::array<int, 2> prepared_for_{};
  av::Owned<av::Scaler> scaler_;
  av::Picture rgb_;
};

}  // namespace opgraft::video
