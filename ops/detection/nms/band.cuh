#pragma once

#include "floor.cuh"

// A band is the next few candidates, in shared memory.
namespace opgraft::nms {

inline constexpr int band_capacity = 2048;

/// A histogram places each key near its rank, and counting within its bin settles it. It ends with a barrier.
__device__ inline void sort_band(Key* band, int count, Key* binned, Histogram& histogram, BlockScratch& block) {
  constexpr int per_thread = band_capacity / block_size;
  int* bins = histogram.bins;
  Key keys[per_thread];
  KeyRange range = KeyRange::empty();
  for (int i = 0; i < per_thread; ++i) {
    const int at = thread_id() + i * block_size;
    keys[i] = at < count ? band[at] : 0;
    if (at < count) range.include(keys[i]);
  }
  bins[thread_id()] = 0;
  range = block.unite(range);

  int arrivals[per_thread];
  for (int i = 0; i < per_thread; ++i) {
    if (keys[i] != 0) arrivals[i] = atomicAdd(&bins[range.bin(keys[i])], 1);
  }
  __syncthreads();
  int total = 0;
  bins[thread_id()] = block.sum_before(bins[thread_id()], total);
  if (thread_id() == 0) bins[block_size] = total;
  __syncthreads();
  for (int i = 0; i < per_thread; ++i) {
    if (keys[i] != 0) binned[bins[range.bin(keys[i])] + arrivals[i]] = keys[i];
  }
  __syncthreads();
  for (int at = thread_id(); at < count; at += block_size) {
    const Key key = binned[at];
    const int start = bins[range.bin(key)];
    const int end = bins[range.bin(key) + 1];
    int rank = start;
    for (int other = start; other < end; ++other) rank += binned[other] > key ? 1 : 0;
    band[rank] = key;
  }
  __syncthreads();
}

}  // namespace opgraft::nms
