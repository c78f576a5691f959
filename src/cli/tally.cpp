#include "cli/tally.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

namespace opgraft::cli {

Tally::Tally(Progress& progress, std::size_t inputs, bool prints_results)
    : progress_(progress), inputs_(inputs), shares_terminal_(prints_results && isatty(STDOUT_FILENO) != 0) {}

void Tally::before(const Frame& frame) {
  if (!shares_terminal_ && frame.error.empty()) return;
  progress_.clear();
  shown_ = {};
}

void Tally::after(const Frame& frame) {
  const std::optional<VideoPosition>& video = frame.video;
  has_video_ |= video.has_value();
  if (frame.error.empty()) ++done_;
  if (video && video->live) live_[frame.input] = {frame.source, *video};
  // Thousands of updates a second would slow the run down.
  if (Clock::now() - shown_ < std::chrono::milliseconds(100) || (!video && frame.input + 1 == inputs_)) return;
  shown_ = Clock::now();

  const std::string rate = fmt::format("{:.1f} {}/s", static_cast<double>(done_) / seconds(), unit());
  if (!live_.empty()) {
    std::int64_t dropped = 0;
    for (const auto& [input, last] : live_) dropped += last.second.dropped;
    return progress_.say(fmt::format("{} frames, {} dropped, {}", done_, dropped, rate));
  }
  if (video && video->duration == 0) return progress_.say(fmt::format("{} frames, {}", done_, rate));
  const double within = video ? std::min(video->time / video->duration, 1.) : 1;
  const std::string count = has_video_ ? std::to_string(done_) : fmt::format("{}/{}", frame.input + 1, inputs_);
  progress_.update((static_cast<double>(frame.input) + within) / static_cast<double>(inputs_), count + ", " + rate);
}

void Tally::finish() {
  progress_.clear();
  for (const auto& [input, last] : live_) {
    fmt::print(stderr, "{}: dropped {} of {} frames\n", last.first, last.second.dropped, last.second.number + 1);
  }
  if (const double elapsed = seconds(); elapsed >= 3 && done_ > 1 && isatty(STDERR_FILENO) != 0) {
    fmt::print(stderr, "{0} {1} in {2:.1f} s, {3:.1f} {1}/s\n", done_, unit(), elapsed,
               static_cast<double>(done_) / elapsed);
  }
}

}  // namespace opgraft::cli
