#pragma once

#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "vision/detector/lane.hpp"

namespace opgraft::detector {

/// Lends lanes to threads, making another when all are busy. Beyond `capacity`, threads wait their turn.
class LanePool {
 public:
  using Factory = std::function<std::unique_ptr<Lane>()>;

  struct GiveBack {
    LanePool* pool;
    void operator()(Lane* lane) const noexcept;
  };
  using Lease = std::unique_ptr<Lane, GiveBack>;

  /// Makes the first lane at once, so that a model that cannot run fails here.
  LanePool(Factory make_lane, std::size_t capacity);

  Lease borrow();

 private:
  Factory make_lane_;
  std::size_t capacity_;
  std::mutex mutex_;
  std::condition_variable returned_;
  std::vector<std::unique_ptr<Lane>> lanes_;
  std::vector<Lane*> idle_;
};

}  // namespace opgraft::detector
