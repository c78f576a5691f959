#pragma once

#include "block.cuh"
#include "overlap.hpp"

namespace opgraft::nms {

/// A box as suppression sees it.
struct Entry {
  Box box;
  float area;
  int label;
};

/// Up to a block's worth of boxes in shared memory, arranged in a *run* for each class and in their given order within
/// it. Only boxes of one run are ever compared. With more classes than buckets, several classes share a run.
class Tile {
 public:
  static constexpr int buckets = 128;

  struct Run {
    int begin;
    int end;
  };

  /// Arranges the entries of the threads that have one, and returns where this thread's went. Reading them takes a
  /// barrier.
  __device__ int arrange(const Entry& entry, bool present, BlockScratch& block) {
    // A cell first marks the lanes of one warp that fall in one bucket, then becomes the position of the first of them.
    for (int bucket = lane_id(); bucket < buckets; bucket += warp_size) cells_[bucket][warp_id()] = 0;
    __syncwarp();
    unsigned& cell = cells_[bucket_of(entry.label)][warp_id()];
    if (present) atomicOr(&cell, 1U << lane_id());
    __syncwarp();
    const int earlier_peers = __popc(cell & earlier_lanes());
    __syncthreads();
    turn_cells_into_positions(block);
    __syncthreads();
    const int position = static_cast<int>(cell) + earlier_peers;
    if (present) put(position, entry);
    return position;
  }

  __device__ int size() const { return static_cast<int>(cells_[buckets][0]); }

  __device__ Run run_of(int label) const {
    return {static_cast<int>(cells_[bucket_of(label)][0]), static_cast<int>(cells_[bucket_of(label) + 1][0])};
  }

  __device__ Entry at(int position) const { return {boxes_[position], areas_[position], labels_[position]}; }

  __device__ void put(int position, const Entry& entry) {
    boxes_[position] = entry.box;
    areas_[position] = entry.area;
    labels_[position] = entry.label;
  }

  /// Bit i says that the entry at `first` + i suppresses `own`, for i below `count`, which is 1 to 32. If the entries
  /// may be of other classes, `shares.most` must be infinite.
  __device__ unsigned suppressors(int first, int count, const Entry& own, const Overlap& overlap,
                                  Overlap::Shares shares) const {
    // Each test shifts in the sign of a difference. Going backwards, a batch at a time, leaves the first in bit 0.
    unsigned sure = 0;
    unsigned clear = 0;
    for (int batch = first + (count - 1) / batch_size * batch_size; batch >= first; batch -= batch_size) {
      for (int i = batch_size - 1; i >= 0; --i) {
        const float shared = overlap.roughly_shared(boxes_[batch + i], own.box);
        const float areas = areas_[batch + i] + own.area;
        sure = __funnelshift_l(__float_as_uint(fmaf(shares.most, areas, -shared)), sure, 1);
        clear = __funnelshift_l(__float_as_uint(fmaf(-shares.least, areas, shared)), clear, 1);
      }
    }
    const unsigned wanted = all_lanes >> (warp_size - count);
    for (unsigned doubtful = wanted & ~(sure | clear); doubtful != 0; doubtful &= doubtful - 1) {
      const Entry other = at(first + lowest_bit(doubtful));
      if (other.label == own.label && overlap.suppresses(other.box, own.box, other.area + own.area)) {
        sure |= doubtful & -doubtful;
      }
    }
    return sure & wanted;
  }

 private:
  static constexpr int batch_size = 4;

  __device__ static unsigned bucket_of(int label) { return static_cast<unsigned>(label) % buckets; }

  __device__ void turn_cells_into_positions(BlockScratch& block) {
    constexpr unsigned per_thread = buckets * block_warps / block_size;
    unsigned* own = &cells_[threadIdx.x * per_thread / block_warps][threadIdx.x * per_thread % block_warps];
    int counts[per_thread];
    int sum = 0;
    for (unsigned i = 0; i < per_thread; ++i) sum += counts[i] = __popc(own[i]);
    int total = 0;
    int position = block.sum_before(sum, total);
    for (unsigned i = 0; i < per_thread; position += counts[i++]) own[i] = position;
    if (thread_id() == 0) cells_[buckets][0] = total;
  }

  Box boxes_[block_size + batch_size];  // The last batch may read past the end.
  float areas_[block_size + batch_size];
  int labels_[block_size];
  unsigned cells_[buckets + 1][block_warps + 1];  // The odd row length spreads a warp's cells over the banks.
};

}  // namespace opgraft::nms
