#pragma once

#include <condition_variable>
#include <cstdint>
#include <mutex>

namespace opgraft::serve {

/// Bytes that threads share. They are served in turn, so that many small claims cannot starve a large one.
class MemoryBudget {
 public:
  explicit MemoryBudget(std::int64_t bytes) : free_(bytes) {}

  /// Waits, so the caller must hold none, and ask for no more than the whole.
  void take(std::int64_t bytes) {
    std::unique_lock lock(mutex_);
    const std::uint64_t turn = arrived_++;
    changed_.wait(lock, [&] { return served_ == turn && bytes <= free_; });
    ++served_;
    free_ -= bytes;
    changed_.notify_all();
  }

  bool try_take(std::int64_t bytes) {
    const std::scoped_lock lock(mutex_);
    if (served_ != arrived_ || bytes > free_) return false;
    free_ -= bytes;
    return true;
  }

  void give_back(std::int64_t bytes) {
    const std::scoped_lock lock(mutex_);
    free_ += bytes;
    changed_.notify_all();
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  std::int64_t free_;
  std::uint64_t arrived_ = 0;
  std::uint64_t served_ = 0;
};

}  // namespace opgraft::serve
