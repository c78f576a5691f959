#pragma once

#include <sys/types.h>

#include <atomic>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace opgraft::serve {

/// A program that runs for as long as a call to run() does, and never outlives this process.
class Process {
 public:
  /// Passes on each line that it prints. Returns how it ended, such as "status 1"; nothing if it ended cleanly.
  std::string run(std::vector<std::string> command, const std::function<void(std::string_view)>& on_line);

  /// Asks it to end, even before it has started. Safe in a signal handler.
  void stop() noexcept;

 private:
  std::atomic<pid_t> id_ = 0;
  std::atomic<bool> stopping_ = false;
};

}  // namespace opgraft::serve
