#pragma once

#include <cstdint>

#include "key.hpp"

// Collectives of the one thread block that selects an image's detections.
namespace opgraft::nms {

inline constexpr int warp_size = 32;
inline constexpr int block_bits = 9;
inline constexpr int block_size = 1 << block_bits;
inline constexpr int block_warps = block_size / warp_size;
inline constexpr unsigned all_lanes = 0xFFFFFFFFU;

__device__ inline int thread_id() { return static_cast<int>(threadIdx.x); }
__device__ inline int lane_id() { return static_cast<int>(threadIdx.x % warp_size); }
__device__ inline int warp_id() { return static_cast<int>(threadIdx.x / warp_size); }
__device__ inline unsigned earlier_lanes() { return (1U << lane_id()) - 1; }

template <class Memory>
__device__ Memory& shared_memory() {
  static_assert(sizeof(Memory) <= 64 * 1024, "sm_75 has no more");
  extern __shared__ uint4 shared_bytes[];
  return *reinterpret_cast<Memory*>(shared_bytes);
}

/// The sum of `value` over this lane and those before it.
__device__ inline int warp_prefix(int value) {
  for (int distance = 1; distance < warp_size; distance *= 2) {
    const int other = __shfl_up_sync(all_lanes, value, distance);
    if (lane_id() >= distance) value += other;
  }
  return value;
}

/// The smallest and largest of some keys.
struct KeyRange {
  Key low;
  Key high;

  __device__ static KeyRange empty() { return {~Key{0}, 0}; }

  __device__ void include(Key key) {
    low = key < low ? key : low;
    high = key > high ? key : high;
  }

  /// The shift that spreads the range over a histogram with a bin for each thread.
  __device__ int bin_shift() const { return max(0, 64 - __clzll(static_cast<long long>(high - low)) - block_bits); }

  /// Bin 0 holds the highest keys.
  __device__ int bin(Key key) const { return static_cast<int>((high - key) >> bin_shift()); }
};

/// Shared memory for the collectives. Each call ends without a barrier, so two calls of one function need a barrier
/// between.
struct BlockScratch {
  int sums[block_warps];
  KeyRange ranges[block_warps];

  /// The sum of `value` over the threads before this one; `total` gets the sum over all.
  __device__ int sum_before(int value, int& total) {
    const int within_warp = warp_prefix(value);
    if (lane_id() == warp_size - 1) sums[warp_id()] = within_warp;
    __syncthreads();
    const int over_warps = warp_prefix(lane_id() < block_warps ? sums[lane_id()] : 0);
    total = __shfl_sync(all_lanes, over_warps, warp_size - 1);
    return __shfl_sync(all_lanes, over_warps, warp_id()) - sums[warp_id()] + within_warp - value;
  }

  __device__ KeyRange unite(KeyRange range) {
    range = warp_unite(range);
    if (lane_id() == 0) ranges[warp_id()] = range;
    __syncthreads();
    return warp_unite(ranges[lane_id() % block_warps]);
  }

 private:
  __device__ static std::uint32_t warp_max(std::uint32_t value) {
#if __CUDA_ARCH__ >= 800
    return __reduce_max_sync(all_lanes, value);
#else
    for (int distance = 1; distance < warp_size; distance *= 2) {
      value = max(value, __shfl_xor_sync(all_lanes, value, distance));
    }
    return value;
#endif
  }

  __device__ static Key warp_max(Key key) {
    const std::uint32_t upper = warp_max(static_cast<std::uint32_t>(key >> 32U));
    return (Key{upper} << 32U) | warp_max(key >> 32U == upper ? static_cast<std::uint32_t>(key) : 0U);
  }

  __device__ static KeyRange warp_unite(KeyRange range) { return {~warp_max(~range.low), warp_max(range.high)}; }
};

}  // namespace opgraft::nms
