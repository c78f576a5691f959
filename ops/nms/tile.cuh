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

  /// Arranges the entries of the threads that have one, and returns where this thread's went. Ends with a barrier.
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
    __syncthreads();
    return position;
  }

  __device__ Run run_of(int label) const {
    return {static_cast<int>(cells_[bucket_of(label)][0]), static_cast<int>(cells_[bucket_of(label) + 1][0])};
  }

  __device__ Entry at(int position) const {
    const Tag tag = tags_[position];
    return {boxes_[position], tag.area, tag.label};
  }

  __device__ void put(int position, const Entry& entry) {
    boxes_[position] = entry.box;
    tags_[position] = {entry.area, entry.label};
  }

  /// Bit i says that the entry at `first` + i suppresses `own`, for i below `count`, which is at most 32.
  __device__ unsigned suppressors(int first, int count, const Entry& own, const Overlap& overlap,
                                  Overlap::Shares shares) const {
    unsigned sure = 0;
    unsigned possible = 0;
#pragma unroll 4
    for (int i = 0; i < count; ++i) {
      const Entry other = at(first + i);
      const Overlap::Screening screening = overlap.screen(other.box, own.box, other.area + own.area, shares);
      const unsigned bit = other.label == own.label ? 1U << i : 0;
      sure |= screening.sure ? bit : 0;
      possible |= screening.possible ? bit : 0;
    }
    for (possible &= ~sure; possible != 0; possible &= possible - 1) {
      const Entry other = at(first + lowest_bit(possible));
      if (overlap.suppresses(other.box, own.box, other.area + own.area)) sure |= possible & -possible;
    }
    return sure;
  }

 private:
  struct alignas(8) Tag {
    float area;
    int label;
  };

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

  Box boxes_[block_size];
  Tag tags_[block_size];
  unsigned cells_[buckets + 1][block_warps + 1];  // The odd row length spreads a warp's cells over the banks.
};

}  // namespace opgraft::nms
