#pragma once

#include "block.cuh"
#include "scan.cuh"

// Hands out an image's candidates in falling order, a band at a time, without ever storing them all.
//
// Where the scan has left a group's best key to stand for the whole group, every candidate at or above some floor lies
// in a group whose key is at or above that floor. A band therefore needs only those groups read again.
namespace opgraft::nms {

inline constexpr int band_capacity = 2 * block_size;

/// Shared memory that is free again once a band is ready.
struct QueueScratch {
  union {
    int chosen[band_capacity];  ///< Where in the list the groups to read again are.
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
      : source_(source),
        image_(image),
        list_(workspace.keys),
        size_(listed_keys(workspace)),
        band_(band),
        scratch_(scratch),
        block_(block) {}

  __device__ bool empty() const { return ceiling_ == lowest_floor || size_ == 0; }

  /// Fills the band with the next candidates, sorted, and returns how many. It starts with a barrier and ends with one.
  __device__ int next_band() {
    while (true) {
      __syncthreads();
      const Key floor = size_ <= quota_ ? lowest_floor : find_floor();
      const int count = gather(floor);
      if (count <= band_capacity) {
        ceiling_ = floor;
        sort(count);
        return count;
      }
      // The groups held more than expected. Even one full group fits, so this ends.
      quota_ = max(1, min(size_, quota_) * (band_capacity * 3 / 4) / count);
    }
  }

 private:
  static constexpr int per_thread = band_capacity / block_size;
  static constexpr Key lowest_floor = 1;

  /// Calls visit(position, key) for the listed keys from `low` to `high`, with several loads in flight.
  template <class Visit>
  __device__ void for_each_key(Key low, Key high, Visit visit) const {
    constexpr int batch = 4;
    for (int first = thread_id(); first < size_; first += batch * block_size) {
      Key keys[batch];
      for (int i = 0; i < batch; ++i) keys[i] = first + i * block_size < size_ ? list_[first + i * block_size] : 0;
      for (int i = 0; i < batch; ++i) {
        if (keys[i] >= low && keys[i] <= high) visit(first + i * block_size, keys[i]);
      }
    }
  }

  /// A key that at most `quota_` waiting keys reach, and more than half as many. Each histogram narrows it by ten bits.
  __device__ Key find_floor() {
    KeyRange range = KeyRange::empty();
    for_each_key(lowest_floor, ceiling_ - 1, [&](int, Key key) { range.include(key); });
    range = block_.unite(range);
    for (int taken = 0;;) {
      scratch_.bins[thread_id()] = 0;
      __syncthreads();
      for_each_key(range.low, range.high, [&](int, Key key) { atomicAdd(&scratch_.bins[range.bin(key)], 1); });
      __syncthreads();
      int total = 0;
      const int own = scratch_.bins[thread_id()];
      const int before = taken + block_.sum_before(own, total);
      if (taken + total <= quota_) return lowest_floor;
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
    for_each_key(floor, ceiling_ - 1, [&](int position, Key key) {
      append(key);
      if (!is_alone(key)) scratch_.chosen[atomicAdd(&scratch_.chosen_count, 1)] = position;
    });
    __syncthreads();
    const int chosen = scratch_.chosen_count;
    if (chosen == 0) return scratch_.band_count;

    Key rests[per_thread] = {};
    for (int i = 0; i < per_thread; ++i) {
      const int at = thread_id() + i * block_size;
      if (at < chosen) rests[i] = expand(list_[scratch_.chosen[at]], floor);
    }
    __syncthreads();
    const int count = scratch_.band_count;
    for (int i = 0; i < per_thread; ++i) {
      const int at = thread_id() + i * block_size;
      if (at < chosen && count <= band_capacity) list_[scratch_.chosen[at]] = rests[i];
    }
    return count;
  }

  __device__ void append(Key key) {
    const int at = atomicAdd(&scratch_.band_count, 1);
    if (at < band_capacity) band_[at] = key;
  }

  /// Adds the rest of a group's candidates at or above `floor` to the band, and returns the key for those left.
  __device__ Key expand(Key best, Key floor) {
    const auto members = source_.open(image_, source_.group_of(best));
    Key rest = 0;
    for (auto bits = members.bits; bits != 0; bits &= bits - 1) {
      const Key key = source_.key(members, lowest_bit(bits));
      if (key < floor) {
        rest = joined(rest, key);
      } else if (key < best) {
        append(key);
      }
    }
    return rest;
  }

  /// A histogram places each key near its rank, and counting within its bin settles it.
  __device__ void sort(int count) {
    Key keys[per_thread];
    KeyRange range = KeyRange::empty();
    for (int i = 0; i < per_thread; ++i) {
      const int at = thread_id() + i * block_size;
      keys[i] = at < count ? band_[at] : 0;
      if (at < count) range.include(keys[i]);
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
  Key* list_;
  int size_;
  Key* band_;
  QueueScratch& scratch_;
  BlockScratch& block_;
  Key ceiling_ = ~Key{0};      ///< Keys from here up have been handed out.
  int quota_ = band_capacity;  ///< Listed keys to take for one band.
};

}  // namespace opgraft::nms
