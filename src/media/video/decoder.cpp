#include "media/video/decoder.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "opgraft/limits.hpp"

namespace opgraft::video {

Decoder::Decoder(const Demuxer& demuxer, const Nvdec* gpu)
    : codec_(av::allocated(av::ffmpeg().avcodec_alloc_context3(demuxer.decoder()))),
      orientation_(demuxer),
      tick_(at(demuxer.stream(), av::stream_time_base).value()),
      period_(1 / demuxer.rate()),
      hides_loss_(std::string_view(at(demuxer.decoder(), av::kind_name)) == "hevc") {
  const av::Functions& api = av::ffmpeg();
  const av::Quiet quiet;
  av::Options options{{"threads", "auto"},
                      {"flags", "+unaligned"},  // Or it crops less from the left than the video says.
                      {"max_pixels", std::to_string(limits::image_pixels)},
                      {"log_level_offset", av::never_logged}};
  // A thread for each frame would hold back as many frames, and NVDEC has room for only 32.
  if (demuxer.live() || gpu != nullptr) options.set("thread_type", "slice");
  if (gpu != nullptr) gpu->serve(codec_.get());
  int status = api.avcodec_parameters_to_context(codec_.get(), at(demuxer.stream(), av::stream_codecpar));
  at(codec_.get(), av::codec_pkt_timebase) = at(demuxer.stream(), av::stream_time_base);
  if (status >= 0) status = api.avcodec_open2(codec_.get(), demuxer.decoder(), options.get());
  if (status < 0) fail("cannot decode its video: {}", av::describe(status));
}

void Decoder::send(av::RawPacket* packet) {
  const av::Quiet quiet;
  if (packet != nullptr) {
    const int flags = at(packet, av::packet_flags);
    const std::int64_t stamp = at(packet, av::packet_pts);
    // A recording may start between two key frames, and is not damaged for that.
    if (!has_key_) first_key_stamp_ = stamp;
    has_key_ |= (flags & av::key_packet) != 0;
    if (!has_key_ && hides_loss_) return;
    if (has_key_ && stamp != av::no_time && stamp >= first_key_stamp_ && (flags & av::discarded_packet) == 0) ++owed_;
  }
  if (av::ffmpeg().avcodec_send_packet(codec_.get(), packet) < 0 && has_key_) ++refused_;
}

std::optional<Decoded> Decoder::receive() {
  constexpr int most_held_back = 64;  // Each may fail in its turn.
  const av::Quiet quiet;
  av::Picture picture(av::allocated(av::ffmpeg().av_frame_alloc()));
  for (int failures = 0; failures < most_held_back; ++failures) {
    const int status = av::ffmpeg().avcodec_receive_frame(codec_.get(), picture.get());
    if (status == av::try_again || status == av::end_of_file) break;
    if (status < 0) {
      if (has_key_) ++refused_;
      continue;
    }
    const double time = time_of(at(picture.get(), av::picture_best_effort_timestamp));
    const bool damaged = (at(picture.get(), av::picture_flags) & av::corrupt_picture) != 0 ||
                         at(picture.get(), av::picture_decode_error_flags) != 0;
    const std::uint32_t orientation = orientation_.of(picture.get());
    return Decoded{std::move(picture), time, orientation, damaged};
  }
  return std::nullopt;
}

/// A frame without a stamp follows at the usual distance. So does one whose clock starts again, as in joined
/// recordings.
double Decoder::time_of(std::int64_t stamp) {
  double time = last_time_ ? *last_time_ + period_ : 0;
  if (stamp != av::no_time && tick_ != 0) {
    const double stamped = static_cast<double>(stamp) * tick_;
    if (!origin_ || stamped - *origin_ < *last_time_ - (2 * period_)) origin_ = stamped - time;
    time = std::max(stamped - *origin_, last_time_.value_or(0));
  }
  last_time_ = time;
  return time;
}

}  // namespace opgraft::video
