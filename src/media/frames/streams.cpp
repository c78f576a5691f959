// Cameras and URLs, side by side. Each has a thread, and a place for one frame.
#include <algorithm>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>
#include <utility>

#include "base/fail.hpp"
#include "media/frames/sources.hpp"
#include "media/video/live.hpp"
#include "media/video/recording.hpp"

namespace opgraft::frames {
namespace {

class Streams : public FrameSource {
 public:
  Streams(std::span<const Input> inputs, std::optional<int> gpu) {
    for (const Input& input : inputs) feeds_.push_back({&input, video::nvdec_on(gpu)});
    for (Feed& feed : feeds_) threads_.emplace_back([this, &feed] { run(feed); });
  }
  ~Streams() override { stop_.request_stop(); }

  std::vector<Frame> read(std::size_t most) override {
    for (;;) {
      std::vector<Taken> taken;
      std::vector<std::string> news;
      {
        std::unique_lock lock(mutex_);
        changed_.wait(lock, stop_.get_token(), [this] { return !news_.empty() || has_frame() || all_ended(); });
        if (stop_.stop_requested() || (news_.empty() && !has_frame())) return {};
        news.swap(news_);
        taken = take(most);
      }
      changed_.notify_all();
      for (const std::string& line : news) warn("{}", line);  // Here, so that the handler runs on the caller's thread.
      std::vector<Frame> frames;
      for (Taken& each : taken) frames.push_back(finish(each));
      if (!frames.empty()) return frames;
    }
  }

  bool live() const override { return true; }
  void stop() override { stop_.request_stop(); }

 private:
  /// Most live frames may be dropped, so one becomes RGB only when it is taken.
  struct Waiting {
    Frame frame;
    video::av::Picture picture;
    std::uint32_t orientation = 1;
  };
  struct Feed {
    const Input* input = nullptr;
    std::unique_ptr<video::Nvdec> nvdec;
    std::optional<Waiting> waiting;
    bool ended = false;
    std::int64_t delivered = 0;
    video::ToRgb to_rgb{nvdec.get()};
  };
  struct Taken {
    Feed* feed;
    Waiting waiting;
  };

  bool has_frame() const {
    return std::ranges::any_of(feeds_, [](const Feed& feed) { return feed.waiting.has_value(); });
  }
  bool all_ended() const { return std::ranges::all_of(feeds_, &Feed::ended); }

  /// In turns, so that none is starved when there are more than fit a batch.
  std::vector<Taken> take(std::size_t most) {
    std::vector<Taken> taken;
    for (std::size_t tried = 0; tried < feeds_.size() && taken.size() < most; ++tried) {
      Feed& feed = feeds_[turn_++ % feeds_.size()];
      if (feed.waiting) taken.push_back({&feed, *std::exchange(feed.waiting, std::nullopt)});
    }
    return taken;
  }

  static Frame finish(Taken& taken) {
    auto& [frame, picture, orientation] = taken.waiting;
    if (!picture) return std::move(frame);
    try {
      taken.feed->to_rgb.fill(frame, picture.get(), orientation);
    } catch (const std::exception& error) {
      return taken.feed->input->failure(error);
    }
    frame.video->dropped = frame.video->number - taken.feed->delivered++;
    return std::move(frame);
  }

  void run(Feed& feed) {
    try {
      auto demuxer = std::make_unique<video::Demuxer>(feed.input->address, stop_.get_token());
      if (demuxer->live()) {
        run_live(feed, std::move(demuxer));
      } else {
        run_recording(feed, std::move(demuxer));
      }
    } catch (const std::exception& error) {
      offer_in_turn(feed, feed.input->failure(error));
    }
    change([&] { feed.ended = true; });
  }

  void run_live(Feed& feed, std::unique_ptr<video::Demuxer> demuxer) {
    const auto replace_waiting = [&](video::LiveFrame newest) {
      Frame frame = feed.input->frame();
      frame.video = newest.position;
      change([&] { feed.waiting = {std::move(frame), std::move(newest.picture), newest.orientation}; });
    };
    const auto tell = [&](const std::string& news) {
      change([&] { news_.push_back(fmt::format("{} {}", feed.input->name(), news)); });
    };
    video::watch(feed.input->address, std::move(demuxer), feed.nvdec.get(), stop_.get_token(), {replace_waiting, tell});
  }

  void run_recording(Feed& feed, std::unique_ptr<video::Demuxer> demuxer) {
    video::Recording recording(std::move(demuxer), feed.nvdec.get());
    while (std::optional<Frame> frame = recording.next()) {
      frame->source = feed.input->name();
      frame->input = feed.input->position;
      offer_in_turn(feed, std::move(*frame));
    }
  }

  void offer_in_turn(Feed& feed, Frame frame) {
    std::unique_lock lock(mutex_);
    if (!changed_.wait(lock, stop_.get_token(), [&] { return !feed.waiting; })) return;
    feed.waiting = {std::move(frame), nullptr, 1};
    changed_.notify_all();
  }

  void change(const std::function<void()>& edit) {
    const std::scoped_lock lock(mutex_);
    edit();
    changed_.notify_all();
  }

  std::stop_source stop_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::vector<Feed> feeds_;
  std::vector<std::string> news_;
  std::size_t turn_ = 0;
  std::vector<std::jthread> threads_;  // Last, so that they end before what they use.
};

}  // namespace

std::unique_ptr<FrameSource> open_streams(std::span<const Input> inputs, std::optional<int> gpu) {
  return std::make_unique<Streams>(inputs, gpu);
}

}  // namespace opgraft::frames
