#pragma once

#include <functional>
#include <thread>

namespace opgraft::cli {

/// While one exists, the first Ctrl-C, SIGTERM or SIGHUP calls `stop` on another thread, so that the command can finish
/// its outputs. A second Ctrl-C ends the process at once.
class Interruption {
 public:
  explicit Interruption(std::function<void()> stop);
  ~Interruption();
  Interruption(const Interruption&) = delete;
  Interruption& operator=(const Interruption&) = delete;

  /// If a signal came, ends the process by it, so that a shell's loop stops too.
  static void pass_on();

 private:
  std::thread waiter_;
};

}  // namespace opgraft::cli
