#pragma once

#include "band.cuh"
#include "scan.cuh"

// Hands out an image's candidates in falling order, a band at a time, without ever storing them all.
//
// Where the scan has left a group's best key to stand for the whole group, every candidate at or above some floor lies
// in a group whose key is at or above that floor. A band therefore needs only those groups read again.
namespace opgraft::nms {

/// Shared memory that is free again once a band is ready.
struct QueueScratch {
  int chosen[band_capacity];  ///< Where in the list the groups to read again are.
  union {
    Key rests[band_capacity];  ///< Their new keys, until the band is known to fit.
    Key binned[band_capacity];
  };
  Histogram histogram;
  int chosen_count;
  int band_count;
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

  __device__ bool empty() const { return high_ < lowest_key || size_ == 0; }

  /// Fills the band with the next candidates, sorted, and returns how many. It starts with a barrier and ends with one.
  __device__ int next_band() {
    while (true) {
      __syncthreads();
      const Key floor = find_floor(listed(), high_, quota_ / 2 + 1, quota_, scratch_.histogram, block_);
      const int count = gather(floor);
      if (count <= band_capacity) {
        high_ = floor - 1;
        sort_band(band_, count, scratch_.binned, scratch_.histogram, block_);
        return count;
      }
      // The groups held more than expected. Even one full group fits, so this ends.
      quota_ = max(1, min(size_, quota_) * (band_capacity * 3 / 4) / count);
    }
  }

 private:
  struct Listed {
    const Key* list;
    __device__ Key operator()(int position) const { return list[position]; }
  };
  __device__ Keys<Listed> listed() const { return {size_, {list_}}; }

  /// Collects every remaining candidate at or above `floor`. If they overflow the band, it consumes none.
  __device__ int gather(Key floor) {
    if (thread_id() == 0) scratch_.chosen_count = scratch_.band_count = 0;
    __syncthreads();
    listed().for_each(floor, high_, [&](int position, Key key) {
      append(key);
      if (!is_alone(key)) scratch_.chosen[atomicAdd(&scratch_.chosen_count, 1)] = position;
    });
    __syncthreads();
    const int chosen = scratch_.chosen_count;
    if (chosen == 0) return scratch_.band_count;

    for (int i = thread_id(); i < chosen; i += block_size) scratch_.rests[i] = expand(list_[scratch_.chosen[i]], floor);
    __syncthreads();
    const int count = scratch_.band_count;
    if (count > band_capacity) return count;
    for (int i = thread_id(); i < chosen; i += block_size) list_[scratch_.chosen[i]] = scratch_.rests[i];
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

  const Source& source_;
  int image_;
  Key* list_;
  int size_;
  Key* band_;
  QueueScratch& scratch_;
  BlockScratch& block_;
  Key high_ = highest_key;     ///< Keys above this have been handed out.
  int quota_ = band_capacity;  ///< Listed keys to take for one band.
};

}  // namespace opgraft::nms
