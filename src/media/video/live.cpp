#include "media/video/live.hpp"

#include <algorithm>
#include <atomic>
#include <future>
#include <utility>

#include "base/fail.hpp"
#include "media/video/packet_queue.hpp"

namespace opgraft::video {
namespace {

constexpr std::chrono::milliseconds first_retry{250};
constexpr std::chrono::milliseconds slowest_retry{4000};

void wait_unless_stopped(std::chrono::milliseconds delay, const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, stop, delay, [] { return false; });
}

class Watcher {
 public:
  Watcher(std::stop_token stop, const LiveHandlers& handlers) : stop_(std::move(stop)), handlers_(handlers) {}

  /// Until this connection ends. It is read on another thread, so that a slow decoder never holds the sender back.
  void follow(Demuxer& demuxer, const Nvdec* gpu) {
    Decoder decoder(demuxer, gpu);
    PacketQueue queue;
    std::atomic<bool> abandoned = false;
    std::future<void> receiving = std::async(std::launch::async, [&] {
      const std::unique_ptr<PacketQueue, void (*)(PacketQueue*)> closer(&queue, [](PacketQueue* it) { it->close(); });
      for (av::Packet packet; !abandoned && (packet = demuxer.read());) queue.push(std::move(packet));
    });
    try {
      decode(queue, decoder, demuxer);
    } catch (...) {
      abandoned = true;
      throw;
    }
    receiving.get();
  }

  void reconnect(const std::string& input, std::unique_ptr<Demuxer>& demuxer) {
    if (!lost_) {
      const std::string& failure = demuxer->failure();
      handlers_.on_news(fmt::format("was lost ({}); reconnecting", failure.empty() ? "the stream ended" : failure));
      retry_ = first_retry;
    }
    lost_ = true;
    demuxer.reset();
    while (!demuxer && !stop_.stop_requested()) {
      wait_unless_stopped(std::exchange(retry_, std::min(2 * retry_, slowest_retry)), stop_);
      try {
        demuxer = std::make_unique<Demuxer>(input, stop_);
      } catch (const Error&) {
        continue;
      }
    }
  }

 private:
  using Clock = std::chrono::steady_clock;

  void decode(PacketQueue& queue, Decoder& decoder, const Demuxer& demuxer) {
    std::optional<double> offset;
    bool has_key = false;
    std::int64_t skipped = 0;
    while (!stop_.stop_requested()) {
      const av::Packet packet = queue.pop(skipped);
      if (!packet) return;
      // Until then some decoders give grey pictures.
      has_key |= (at(packet.get(), av::packet_flags) & av::key_packet) != 0;
      if (!has_key) continue;
      decoder.send(packet.get());
      while (std::optional<Decoded> decoded = decoder.receive()) {
        const std::int64_t missed = std::exchange(skipped, 0);
        if (number_ != 0) number_ += missed;
        if (!decoded->damaged) {
          if (!offset) offset = time_now() - decoded->time;
          deliver(std::move(*decoded), *offset, demuxer);
        }
        if (has_delivered_) ++number_;
      }
    }
  }

  /// A new connection has a new clock, so the gap is measured on ours.
  double time_now() const {
    return has_delivered_ ? last_time_ + std::chrono::duration<double>(Clock::now() - last_delivery_).count() : 0;
  }

  void deliver(Decoded decoded, double offset, const Demuxer& demuxer) {
    const double time = offset + decoded.time;
    if (std::exchange(lost_, false)) handlers_.on_news("is back");
    last_time_ = time;
    last_delivery_ = Clock::now();
    has_delivered_ = true;
    handlers_.on_frame({std::move(decoded.picture),
                        decoded.orientation,
                        {.number = number_, .time = time, .rate = demuxer.rate(), .live = true}});
  }

  std::stop_token stop_;
  const LiveHandlers& handlers_;
  std::int64_t number_ = 0;
  double last_time_ = 0;
  Clock::time_point last_delivery_;
  bool has_delivered_ = false;
  bool lost_ = false;
  std::chrono::milliseconds retry_ = first_retry;
};

}  // namespace

void watch(const std::string& input, std::unique_ptr<Demuxer> opened, const Nvdec* gpu, const std::stop_token& stop,
           const LiveHandlers& handlers) {
  Watcher watcher(stop, handlers);
  while (opened) {
    watcher.follow(*opened, gpu);
    if (stop.stop_requested()) return;
    watcher.reconnect(input, opened);
  }
}

}  // namespace opgraft::video
