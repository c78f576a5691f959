#pragma once

#include "block.cuh"
#include "nms.hpp"
#include "workspace.hpp"

// Greedy suppression of sorted candidates, a tile at a time, with a thread for each candidate.
namespace opgraft::nms {

/// A box for each thread, in shared memory. `peers` lets a thread go straight to the boxes of its own class.
struct Tile {
  static constexpr int buckets = 128;

  Box boxes[block_size];
  float areas[block_size];
  int labels[block_size];
  unsigned peers[block_warps][buckets];  ///< The lanes of each warp whose label falls in each bucket.
  unsigned kept[block_warps];
};

class Suppressor {
 public:
  __device__ Suppressor(const Rules& rules, int classes, int capacity, const Workspace& workspace, Tile& tile)
      : rules_(rules),
        workspace_(workspace),
        tile_(tile),
        capacity_(capacity),
        least_share_(rules.overlap.least_share()),
        shares_buckets_(classes > Tile::buckets) {
    if (rules.max_per_class == unlimited) return;
    for (int label = thread_id(); label < classes; label += block_size) workspace.class_visits[label] = 0;
  }

  __device__ int kept() const { return kept_; }
  __device__ bool done() const { return kept_ >= capacity_ || visited_ >= rules_.max_candidates; }

  /// The first `count` threads bring the next candidates, in order. Returns this thread's output slot, or -1.
  __device__ int admit(const Candidate& candidate, int count) {
    const Entry own = entry(rules_.overlap.comparable(candidate.box), rules_.agnostic ? 0 : candidate.label);
    if (rules_.max_per_class == unlimited) count = min(count, rules_.max_candidates - visited_);
    const bool present = thread_id() < count;
    if (!rules_.suppress) return take_all(present, count);

    bool alive = survives_earlier_tiles(own, present);
    stage(own, present);
    if (rules_.max_per_class == unlimited) {
      visited_ += count;
    } else {
      alive &= within_class_limit(own.label, present, count);
    }
    const int slot = resolve(own, alive, count);
    if (slot >= 0) {
      workspace_.kept_boxes[slot] = own.box;
      workspace_.kept_labels[slot] = own.label;
    }
    __syncthreads();
    return slot;
  }

 private:
  struct Entry {
    Box box;
    float area;
    int label;
  };

  __device__ static int warps_for(int threads) { return (threads + warp_size - 1) / warp_size; }

  __device__ Entry entry(Box box, int label) const { return {box, rules_.overlap.area(box), label}; }

  __device__ unsigned peers(int warp, int label) const {
    return tile_.peers[warp][static_cast<unsigned>(label) % Tile::buckets];
  }

  __device__ void stage(const Entry& own, bool present) {
    for (int bucket = lane_id(); bucket < Tile::buckets; bucket += warp_size) tile_.peers[warp_id()][bucket] = 0;
    __syncwarp();
    if (present) {
      tile_.boxes[thread_id()] = own.box;
      tile_.areas[thread_id()] = own.area;
      tile_.labels[thread_id()] = own.label;
      atomicOr(&tile_.peers[warp_id()][static_cast<unsigned>(own.label) % Tile::buckets], 1U << lane_id());
    }
    __syncthreads();
  }

  __device__ bool suppressed_by(int other, const Entry& own) const {
    return rules_.overlap.suppresses(tile_.boxes[other], own.box, tile_.areas[other] + own.area, least_share_) &&
           tile_.labels[other] == own.label;
  }

  __device__ bool suppressed_by_any(int warp, unsigned lanes, const Entry& own) const {
    for (lanes &= peers(warp, own.label); lanes != 0; lanes &= lanes - 1) {
      if (suppressed_by(warp * warp_size + lowest_bit(lanes), own)) return true;
    }
    return false;
  }

  __device__ int take_all(bool present, int count) {
    const int slot = kept_ + thread_id();
    visited_ += count;
    kept_ = min(kept_ + count, capacity_);
    return present && slot < capacity_ ? slot : -1;
  }

  __device__ bool survives_earlier_tiles(const Entry& own, bool alive) {
    for (int first = 0; first < kept_; first += block_size) {
      const int at = min(first + thread_id(), kept_ - 1);
      stage(entry(workspace_.kept_boxes[at], workspace_.kept_labels[at]), first + thread_id() < kept_);
      const int warps = warps_for(min(kept_ - first, block_size));
      for (int warp = 0; warp < warps; ++warp) alive = alive && !suppressed_by_any(warp, all_lanes, own);
      __syncthreads();
    }
    return alive;
  }

  /// Whether fewer than `max_per_class` candidates of this class came before this one.
  __device__ bool within_class_limit(int label, bool present, int count) {
    int rank = 0;
    if (present && visited_ + count > rules_.max_per_class) {
      rank = __ldcg(&workspace_.class_visits[label]);
      for (int warp = 0; warp <= warp_id(); ++warp) {
        unsigned lanes = peers(warp, label) & (warp < warp_id() ? all_lanes : earlier_lanes());
        rank += __popc(lanes);
        for (; shares_buckets_ && lanes != 0; lanes &= lanes - 1) {
          rank -= tile_.labels[warp * warp_size + lowest_bit(lanes)] != label ? 1 : 0;
        }
      }
    }
    const bool within = present && rank < rules_.max_per_class;
    visited_ += __syncthreads_count(within);
    if (within) atomicAdd(&workspace_.class_visits[label], 1);
    return within;
  }

  /// Settles the tile warp by warp. After each, all the later warps test the boxes that it kept.
  __device__ int resolve(const Entry& own, bool alive, int count) {
    unsigned rivals = 0;  // the earlier lanes of this warp that suppress this one if they are kept
    const unsigned contenders = __ballot_sync(all_lanes, alive) & earlier_lanes();
    for (unsigned lanes = alive ? contenders & peers(warp_id(), own.label) : 0; lanes != 0; lanes &= lanes - 1) {
      if (suppressed_by(warp_id() * warp_size + lowest_bit(lanes), own)) rivals |= lanes & -lanes;
    }

    int slot = -1;
    for (int warp = 0; warp < warps_for(count) && kept_ < capacity_; ++warp) {
      if (warp == warp_id()) {
        const unsigned lanes = greedy_lanes(alive, rivals);
        if (lane_id() == 0) tile_.kept[warp] = lanes;
        if ((lanes >> lane_id() & 1U) != 0) slot = kept_ + __popc(lanes & earlier_lanes());
      }
      __syncthreads();
      kept_ += __popc(tile_.kept[warp]);
      if (warp < warp_id() && alive) alive = !suppressed_by_any(warp, tile_.kept[warp], own);
    }
    kept_ = min(kept_, capacity_);
    return slot < capacity_ ? slot : -1;
  }

  /// "Keep unless a kept rival exists" has one fixed point, the greedy answer. Each round settles at least one more
  /// lane.
  __device__ static unsigned greedy_lanes(bool alive, unsigned rivals) {
    unsigned lanes = __ballot_sync(all_lanes, alive);
    while (true) {
      const unsigned next = __ballot_sync(all_lanes, alive && (rivals & lanes) == 0);
      if (next == lanes) return lanes;
      lanes = next;
    }
  }

  const Rules& rules_;
  const Workspace& workspace_;
  Tile& tile_;
  int capacity_;
  float least_share_;
  bool shares_buckets_;
  int kept_ = 0;
  int visited_ = 0;
};

}  // namespace opgraft::nms
