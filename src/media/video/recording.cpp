#include "media/video/recording.hpp"

#include <algorithm>

#include "base/fail.hpp"

namespace opgraft::video {

Recording::Recording(std::unique_ptr<Demuxer> demuxer, Nvdec* gpu)
    : demuxer_(std::move(demuxer)), decoder_(*demuxer_, gpu), to_rgb_(gpu), ahead_(demuxer_->read()) {}

std::optional<Frame> Recording::next() {
  while (!demuxer_->stopped()) {
    if (const std::optional<Decoded> decoded = decoder_.receive()) {
      const std::int64_t number = decoded_++;
      if (decoded->damaged) {
        ++damaged_;
        continue;
      }
      Frame frame;
      frame.video = {
          .number = number, .time = decoded->time, .rate = demuxer_->rate(), .duration = demuxer_->duration()};
      to_rgb_.fill(frame, decoded->picture.get(), decoded->orientation);
      return frame;
    }
    if (fed_all_) {
      check_whole();
      break;
    }
    feed();
  }
  return std::nullopt;
}

/// Not every decoder notices that the frame at the cut is incomplete.
bool Recording::is_incomplete(const av::RawPacket* packet) const {
  const bool is_last = !ahead_;
  if (demuxer_->has_open_frames()) return is_last && demuxer_->truncated();
  return (at(packet, av::packet_flags) & av::corrupt_packet) != 0 && (is_last || demuxer_->truncated());
}

void Recording::feed() {
  const av::Packet packet = std::move(ahead_);
  ahead_ = packet ? demuxer_->read() : nullptr;
  if (packet && is_incomplete(packet.get())) {
    is_cut_ = true;
    return;
  }
  decoder_.send(packet.get());
  fed_all_ = !packet;
}

void Recording::check_whole() const {
  const std::int64_t good = decoded_ - damaged_;
  if (demuxer_->truncated() || is_cut_) fail("truncated video: it ends early, after {} good frames", good);
  if (!demuxer_->failure().empty()) fail("cannot read on after {} good frames: {}", good, demuxer_->failure());
  if (const std::int64_t lost = damaged_ + std::max(decoder_.refused(), decoder_.owed() - decoded_); lost != 0) {
    fail("truncated or damaged video: at least {} of its frames could not be decoded, and {} could", lost, good);
  }
  if (demuxer_->skipped()) fail("damaged video: parts of it could not be read, and {} frames could", good);
  if (good == 0) fail("it holds no frame that can be decoded");
}

}  // namespace opgraft::video
