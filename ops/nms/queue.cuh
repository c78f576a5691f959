#pragma once

#include "block.cuh"
#include "workspace.hpp"

// Hands out an image's candidates in falling order, a band at a time, without ever storing them all.
//
// The scan leaves one key for each group of scores: its best. Every candidate at or above some floor lies in a group
// whose key is at or above that floor, so a band needs only those groups read again.
namespace opgraft::nms {

inline constexpr int band_capacity = 2 * block_size;

/// Reduces a group's candidates to the key that stands for it. Clearing the lowest bit says that there is no other.
class GroupKey {
 public:
  __device__ void add(Key key) { best_ = best_ == 0 ? key & ~Key{1} : (key > best_ ? key : best_ | 1U); }
  __device__ Key value() const { return best_; }
  __device__ static bool is_alone(Key key) { return (key & 1U) == 0; }

 private:
  Key best_ = 0;
};

/// Shared memory that is free again once a band is ready.
struct QueueScratch {
  union {
    int chosen[band_capacity];
    Key binned[band_capacity];
  };
  int bins[block_size + 1];
  int chosen_count;
  int band_count;
  int crossing_bin;
  int before_crossing;
};

template <class Source>
class Queue {
 public:
  __device__ Queue(const Source& source, int image, const Workspace& workspace, Key* band, QueueScratch& scratch,
                   BlockScratch& block)
      : source_(source), image_(image), workspace_(workspace), band_(band), scratch_(scratch), block_(block) {
    list_live_groups();
  }

  __device__ bool empty() const { return waiting_ == 0; }

  /// Fills the band with the next candidates, sorted, and returns how many. It starts with a barrier and ends with one.
  __device__ int next_band() {
    while (true) {
      __syncthreads();
      const Key floor = waiting_ <= quota_ ? 1 : find_floor();
      const int count = gather(floor);
      if (count <= band_capacity) {
        sort(count);
        return count;
      }
      // The groups held more than expected. Even one full group fits, so this ends.
      quota_ = max(1, scratch_.chosen_count * (band_capacity * 3 / 4) / count);
    }
  }

 private:
  static constexpr int per_thread = band_capacity / block_size;

  __device__ void list_live_groups() {
    const int words = (source_.groups() + warp_size - 1) / warp_size;
    int own = 0;
#pragma unroll 4
    for (int word = thread_id(); word < words; word += block_size) own += __popc(workspace_.live_bits[word]);
    int position = __shfl_sync(all_lanes, block_.sum_before(own, live_), 0);
    waiting_ = live_;

    // The warp writes out each of its words together: live groups come in clusters, which one thread would be slow on.
    for (int first = warp_id() * warp_size; first < words; first += block_size) {
      const unsigned own_bits = first + lane_id() < words ? workspace_.live_bits[first + lane_id()] : 0;
      for (unsigned lanes = __ballot_sync(all_lanes, own_bits != 0); lanes != 0; lanes &= lanes - 1) {
        const int owner = lowest_bit(lanes);
        const unsigned bits = __shfl_sync(all_lanes, own_bits, owner);
        if ((bits >> lane_id() & 1U) != 0) {
          workspace_.live_groups[position + __popc(bits & earlier_lanes())] = (first + owner) * warp_size + lane_id();
        }
        position += __popc(bits);
      }
    }
  }

  /// Calls visit(group, key) for each live group, with several loads in flight. The key of a finished group is 0.
  template <class Visit>
  __device__ void for_each_group(Visit visit) const {
    constexpr int batch = 4;
    for (int first = thread_id(); first < live_; first += batch * block_size) {
      int groups[batch];
      Key keys[batch];
      for (int i = 0; i < batch; ++i) groups[i] = workspace_.live_groups[min(first + i * block_size, live_ - 1)];
      for (int i = 0; i < batch; ++i) keys[i] = workspace_.group_keys[groups[i]];
      for (int i = 0; i < batch; ++i) {
        if (first + i * block_size < live_) visit(groups[i], keys[i]);
      }
    }
  }

  /// A key that at most `quota_` groups reach, and more than half as many. Each histogram narrows it by ten bits.
  __device__ Key find_floor() {
    KeyRange range = KeyRange::empty();
    for_each_group([&](int, Key key) { range.include(key); });
    range = block_.unite(range);
    for (int taken = 0;;) {
      scratch_.bins[thread_id()] = 0;
      __syncthreads();
      for_each_group([&](int, Key key) {
        if (key >= range.low && key <= range.high) atomicAdd(&scratch_.bins[range.bin(key)], 1);
      });
      __syncthreads();
      int total = 0;
      const int own = scratch_.bins[thread_id()];
      const int before = taken + block_.sum_before(own, total);
      if (before <= quota_ && before + own > quota_) {
        scratch_.crossing_bin = thread_id();
        scratch_.before_crossing = before;
      }
      __syncthreads();
      const int shift = range.bin_shift();
      range.high -= Key(scratch_.crossing_bin) << shift;
      taken = scratch_.before_crossing;
      if (taken > quota_ / 2) return range.high + 1;
      if ((range.high - range.low) >> shift != 0) range.low = range.high - ((Key{1} << shift) - 1);
    }
  }

  /// Collects every remaining candidate at or above `floor`. If they overflow the band, it consumes none.
  __device__ int gather(Key floor) {
    if (thread_id() == 0) scratch_.chosen_count = scratch_.band_count = 0;
    __syncthreads();
    for_each_group([&](int group, Key key) {
      if (key >= floor) scratch_.chosen[atomicAdd(&scratch_.chosen_count, 1)] = group;
    });
    __syncthreads();

    const int chosen = scratch_.chosen_count;
    Key rests[per_thread] = {};
    for (int i = 0; i < per_thread; ++i) {
      const int at = thread_id() + i * block_size;
      if (at < chosen) rests[i] = expand(scratch_.chosen[at], floor);
    }
    __syncthreads();

    const int count = scratch_.band_count;
    if (count > band_capacity) return count;
    waiting_ -= chosen;
    for (int i = 0; i < per_thread && floor > 1; ++i) {
      const int at = thread_id() + i * block_size;
      if (at < chosen) workspace_.group_keys[scratch_.chosen[at]] = rests[i];
      waiting_ += __syncthreads_count(rests[i] != 0);
    }
    return count;
  }

  /// Moves a group's candidates at or above `floor` to the band, and returns the key for those left.
  __device__ Key expand(int group, Key floor) {
    const auto append = [&](Key key) {
      const int at = atomicAdd(&scratch_.band_count, 1);
      if (at < band_capacity) band_[at] = key;
    };
    const Key best = workspace_.group_keys[group];
    append(best);
    if (GroupKey::is_alone(best)) return 0;
    GroupKey rest;
    source_.visit(image_, group, [&](Key key) {
      if (key < floor) {
        rest.add(key);
      } else if (key < best) {
        append(key);
      }
    });
    return rest.value();
  }

  /// A histogram places each key near its rank, and counting within its bin settles it.
  __device__ void sort(int count) {
    Key keys[per_thread];
    KeyRange range = KeyRange::empty();
    for (int i = 0; i < per_thread; ++i) {
      const int at = thread_id() + i * block_size;
      keys[i] = at < count ? band_[at] : 0;
      range.include(keys[i]);
    }
    scratch_.bins[thread_id()] = 0;
    range = block_.unite(range);

    int arrivals[per_thread];
    for (int i = 0; i < per_thread; ++i) {
      if (keys[i] != 0) arrivals[i] = atomicAdd(&scratch_.bins[range.bin(keys[i])], 1);
    }
    __syncthreads();
    int total = 0;
    scratch_.bins[thread_id()] = block_.sum_before(scratch_.bins[thread_id()], total);
    if (thread_id() == 0) scratch_.bins[block_size] = total;
    __syncthreads();
    for (int i = 0; i < per_thread; ++i) {
      if (keys[i] != 0) scratch_.binned[scratch_.bins[range.bin(keys[i])] + arrivals[i]] = keys[i];
    }
    __syncthreads();
    for (const Key key : keys) {
      if (key == 0) continue;
      const int start = scratch_.bins[range.bin(key)];
      const int end = scratch_.bins[range.bin(key) + 1];
      int rank = start;
      for (int other = start; other < end; ++other) rank += scratch_.binned[other] > key ? 1 : 0;
      band_[rank] = key;
    }
    __syncthreads();
  }

  const Source& source_;
  int image_;
  const Workspace& workspace_;
  Key* band_;
  QueueScratch& scratch_;
  BlockScratch& block_;
  int live_ = 0;                       ///< Groups in the list.
  int waiting_ = 0;                    ///< Those that still have a candidate.
  int quota_ = band_capacity * 3 / 4;  ///< Groups to read for one band.
};

}  // namespace opgraft::nms
