#pragma once

#include <condition_variable>
#include <deque>
#include <future>
#include <mutex>
#include <thread>
#include <vector>

namespace opgraft {

/// Runs tasks on its own threads and hands their results back in the order they came. Destroying it finishes the
/// tasks that have started and drops the rest.
template <class Result>
class OrderedWorkers {
 public:
  explicit OrderedWorkers(std::size_t count) {
    while (threads_.size() < count) threads_.emplace_back([this](const std::stop_token& stop) { work(stop); });
  }

  void push(std::packaged_task<Result()> task) {
    results_.push_back(task.get_future());
    const std::scoped_lock lock(mutex_);
    waiting_.push_back(std::move(task));
    pushed_.notify_one();
  }

  /// Waits for the oldest result, and throws what its task threw.
  Result pop() {
    std::future<Result> oldest = std::move(results_.front());
    results_.pop_front();
    return oldest.get();
  }

  std::size_t size() const { return results_.size(); }

 private:
  void work(const std::stop_token& stop) {
    for (;;) {
      std::unique_lock lock(mutex_);
      pushed_.wait(lock, stop, [this] { return !waiting_.empty(); });
      if (stop.stop_requested()) return;
      std::packaged_task<Result()> task = std::move(waiting_.front());
      waiting_.pop_front();
      lock.unlock();
      task();
    }
  }

  std::mutex mutex_;
  std::condition_variable_any pushed_;
  std::deque<std::packaged_task<Result()>> waiting_;
  std::deque<std::future<Result>> results_;
  std::vector<std::jthread> threads_;  // Last, so that they end before what they use.
};

}  // namespace opgraft
