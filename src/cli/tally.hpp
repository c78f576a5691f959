#pragma once

#include <chrono>
#include <map>
#include <string>

#include "cli/progress.hpp"
#include "opgraft/frames.hpp"

namespace opgraft::cli {

/// Counts the frames of a run, and shows how far it is and how fast it goes.
class Tally {
 public:
  /// `prints_results` says that results go to standard output, which may be the bar's terminal.
  Tally(Progress& progress, std::size_t inputs, bool prints_results);

  /// Makes room for what is about to be printed of `frame`.
  void before(const Frame& frame);
  void after(const Frame& frame);
  /// Says what each live source dropped; and on a terminal, the rate of a long run.
  void finish();

 private:
  using Clock = std::chrono::steady_clock;

  double seconds() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }
  const char* unit() const { return has_video_ ? "frames" : "images"; }

  Progress& progress_;
  std::size_t inputs_;
  bool shares_terminal_;
  Clock::time_point start_ = Clock::now();
  Clock::time_point shown_;
  std::size_t done_ = 0;
  bool has_video_ = false;
  std::map<std::size_t, std::pair<std::string, VideoPosition>> live_;
};

}  // namespace opgraft::cli
