#include "vision/detector/lane_pool.hpp"

namespace opgraft::detector {

LanePool::LanePool(Factory make_lane, std::size_t capacity) : make_lane_(std::move(make_lane)), capacity_(capacity) {
  idle_.reserve(capacity);  // Giving back must not allocate.
  idle_.push_back(lanes_.emplace_back(make_lane_()).get());
}

LanePool::Lease LanePool::borrow() {
  std::unique_lock lock(mutex_);
  if (idle_.empty() && lanes_.size() < capacity_) return {lanes_.emplace_back(make_lane_()).get(), {this}};
  returned_.wait(lock, [this] { return !idle_.empty(); });
  Lease lease(idle_.back(), {this});
  idle_.pop_back();
  return lease;
}

void LanePool::GiveBack::operator()(Lane* lane) const noexcept {
  const std::scoped_lock lock(pool->mutex_);
  pool->idle_.push_back(lane);
  pool->returned_.notify_one();
}

}  // namespace opgraft::detector
