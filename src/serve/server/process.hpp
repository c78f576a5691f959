#pragma once

#include <sys/types.h>

#include <atomic>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace opgraft::serve {

struct Command {
  std::vector<std::string> arguments;
  /// NAME=VALUE entries that replace the inherited ones.
  std::vector<std::string> environment;
  /// A descriptor that stays open in the program.
  int inherited = -1;
};

/// A program that runs for as long as a call to run() does, and never outlives this process.
class Process {
 public:
  /// Passes on each line that it prints. Returns how it ended, such as "signal 9"; nothing for status 0 or stop().
  std::string run(Command command, const std::function<void(std::string_view)>& on_line);

  /// Asks it to end, even before it has started, and kills it if it takes 8 seconds. Safe in a signal handler.
  void stop() noexcept;
  bool is_stopping() const { return stopping_; }

 private:
  void read_lines(int descriptor, const std::function<void(std::string_view)>& on_line) const;

  std::atomic<pid_t> id_ = 0;
  std::atomic<bool> stopping_ = false;
};

}  // namespace opgraft::serve
