#pragma once

#include <cstdint>
#include <optional>

#include "media/video/demuxer.hpp"
#include "media/video/nvdec.hpp"
#include "media/video/orientation.hpp"

namespace opgraft::video {

struct Decoded {
  av::Picture picture;
  /// Seconds since the first frame. It never falls.
  double time = 0;
  std::uint32_t orientation = 1;
  /// Parts of it are missing, and were filled in.
  bool damaged = false;
};

/// From compressed frames to pictures, in the order in which they are shown.
class Decoder {
 public:
  /// Keeps nothing of `demuxer`. Without a `gpu` it decodes on the CPU.
  Decoder(const Demuxer& demuxer, const Nvdec* gpu);

  /// Only when receive() has no more. Null ends the video, and releases the frames that were held back.
  void send(av::RawPacket* packet);
  std::optional<Decoded> receive();

  /// The frames that were sent but could not be decoded.
  std::int64_t refused() const { return refused_; }
  /// How many frames should have come out by the end, if the decoder may drop some without a word; otherwise 0.
  std::int64_t owed() const { return hides_loss_ ? owed_ : 0; }

 private:
  double time_of(std::int64_t stamp);

  av::Owned<av::Codec> codec_;
  Orientation orientation_;
  double tick_;
  double period_;
  bool hides_loss_;  ///< H.265's drops a frame that lacks its references or, in older releases, invents them.
  bool has_key_ = false;
  std::int64_t first_key_stamp_ = 0;
  std::int64_t owed_ = 0;
  std::int64_t refused_ = 0;
  std::optional<double> origin_;
  std::optional<double> last_time_;
};

}  // namespace opgraft::video
