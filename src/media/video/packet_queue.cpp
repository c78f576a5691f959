#include "media/video/packet_queue.hpp"

#include <utility>

namespace opgraft::video {

void PacketQueue::push(av::Packet packet, Clock::time_point now) {
  // Some streams refresh the picture piece by piece, and have no second key frame.
  const bool key = (at(packet.get(), av::packet_flags) & av::key_packet) != 0;
  const std::chrono::milliseconds longest_wait(key ? 500 : 20'000);
  const std::scoped_lock lock(mutex_);
  if (!waiting_.empty() && now - waiting_.front().since > longest_wait) {
    skipped_ += std::ssize(waiting_);
    waiting_.clear();
  }
  waiting_.push_back({std::move(packet), now});
  changed_.notify_one();
}

void PacketQueue::close() {
  const std::scoped_lock lock(mutex_);
  closed_ = true;
  changed_.notify_one();
}

av::Packet PacketQueue::pop(std::int64_t& skipped) {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [this] { return closed_ || !waiting_.empty(); });
  skipped += std::exchange(skipped_, 0);
  if (waiting_.empty()) return nullptr;
  av::Packet packet = std::move(waiting_.front().packet);
  waiting_.pop_front();
  return packet;
}

}  // namespace opgraft::video
