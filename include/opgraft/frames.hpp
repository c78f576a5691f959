// Where pictures come from: photos, video files, cameras and network streams.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "opgraft/image.hpp"

namespace opgraft {

/// Where a frame stands in its video.
struct VideoPosition {
  /// From 0, in the order in which frames are shown. Those that were dropped count too.
  std::int64_t number = 0;
  /// Seconds since the first frame.
  double time = 0;
  /// The frames a second that the video declares. Only `time` follows a rate that varies.
  double rate = 25;
  /// Of the whole video, in seconds; 0 if that is unknown.
  double duration = 0;
  /// Whether it comes from a camera, or from a stream without an end.
  bool live = false;
  /// How many frames of a live video have been dropped so far.
  std::int64_t dropped = 0;
};

/// A photo or a frame of a video, upright; or else the reason why there is none.
struct Frame {
  /// The path, or the URL with `***` for its password.
  std::string source;
  /// The position of that among the inputs.
  std::size_t input = 0;
  /// One line that names the source. A frame that has one has no pixels.
  std::string error;
  /// Nothing for a photo.
  std::optional<VideoPosition> video;

  /// The pixels, unless `held` has them.
  Image image;
  /// Pixels that are elsewhere, such as on the GPU. They are complete, and last as long as this pointer.
  std::shared_ptr<const ImageView> held;

  ImageView view() const { return held ? *held : ImageView(image); }
  /// Moves held pixels into `image`, and returns that.
  Image& to_host();
};

/// Frames in order. Derive from it to bring your own.
class FrameSource {
 public:
  virtual ~FrameSource() = default;

  /// Waits for at least one frame, and gives up to `most`. None means the end.
  virtual std::vector<Frame> read(std::size_t most) = 0;
  /// Whether frames grow stale. Such a source is read only when the last frames have been dealt with.
  virtual bool live() const { return false; }
  /// Asks for an early end. Any thread may call it, even while another waits in read().
  virtual void stop() {}
};

/// What decodes JPEGs and video. What the GPU cannot take, and all other formats, are decoded on the CPU.
enum class FrameDecoder {
  cpu,
  gpu,  ///< nvJPEG and NVDEC, and the frames stay there. It is an Error without nvJPEG, or FFmpeg's support for NVDEC.
  automatic,  ///< The GPU for what it has decoding hardware and the library for, and otherwise the CPU.
};

/// How open_frames() decodes.
struct FrameOptions {
  FrameDecoder decoder = FrameDecoder::cpu;
  /// The threads that decode photos; 0 chooses.
  int threads = 0;
  /// The GPU that decodes; by default the calling thread's.
  std::optional<int> device = {};
};

/// Photos, video files, folders of photos, cameras such as /dev/video0, and URLs.
///
/// Files come first, in order, and lose no frame. Then cameras and URLs are read side by side: a live one gives its
/// newest frame, and is opened again whenever it is lost. An input that cannot be read, or only in part, ends with a
/// frame that holds the error, and the rest go on. Video needs FFmpeg, and without it this throws.
std::unique_ptr<FrameSource> open_frames(std::span<const std::string> inputs, const FrameOptions& options = {});

}  // namespace opgraft
