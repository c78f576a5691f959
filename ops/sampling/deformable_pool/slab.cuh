// A slab is 128 bytes' worth of channels, rearranged so that they lie together for each pixel. Eight threads then read
// a pixel as one cache line, where NCHW costs a line for every pair of pixels.
#pragma once

#include "sampling.hpp"

namespace opgraft::ops::deformable_pool {

inline constexpr int threads = 256;
inline constexpr int lanes = 8;  // Threads for one pixel or bin.
inline constexpr int pixels_per_block = 64;

// The features and the output pass through L2 once, and must not push the slabs out.
__device__ inline float load_once(const float* from) { return __ldcs(from); }
__device__ inline kit::Half load_once(const kit::Half* from) {
  kit::Half value;
  value.bits = __ldcs(&from->bits);
  return value;
}
__device__ inline void store_once(float* to, float value) { __stcs(to, value); }
__device__ inline void store_once(kit::Half* to, kit::Half value) { __stcs(&to->bits, value.bits); }

template <class T>
struct alignas(16) Channels {
  static constexpr int count = 16 / sizeof(T);
  T values[count];

  __device__ void add_to(float* sums, float weight) const {
#pragma unroll
    for (int c = 0; c < count; ++c) sums[c] += weight * static_cast<float>(values[c]);
  }
};

template <class T>
inline constexpr int slab_channels = lanes * Channels<T>::count;

/// Where a block turns its data round. The odd row length spreads a column over the banks.
template <class T>
using Tile = T[slab_channels<T>][pixels_per_block + 4 / sizeof(T)];

template <class T>
OPGRAFT_HD int fill_blocks_per_image(const Problem<T>& problem) {
  return (static_cast<int>(problem.plane_size()) + pixels_per_block - 1) / pixels_per_block;
}

/// The pixels that one block copies from the features to a slab.
template <class T>
class Strip {
 public:
  __device__ explicit Strip(const Problem<T>& problem)
      : plane_size_(static_cast<int>(problem.plane_size())),
        image_(blockIdx.x / fill_blocks_per_image(problem)),
        first_pixel_(blockIdx.x % fill_blocks_per_image(problem) * pixels_per_block) {}

  __device__ void load(const Problem<T>& problem, int first_channel, Tile<T>& tile) const {
    constexpr int rows_at_once = threads / pixels_per_block;
    const int column = threadIdx.x % pixels_per_block;
    const int first_row = threadIdx.x / pixels_per_block;
    const T* source = problem.plane(image_, first_channel) + first_pixel_ + column;
    T loaded[slab_channels<T> / rows_at_once];
#pragma unroll
    for (int i = 0; i < slab_channels<T> / rows_at_once; ++i) {
      const int row = first_row + i * rows_at_once;
      const bool exists = first_channel + row < problem.channels && first_pixel_ + column < plane_size_;
      loaded[i] = exists ? load_once(&source[std::int64_t{row} * plane_size_]) : T(0.F);
    }
#pragma unroll
    for (int i = 0; i < slab_channels<T> / rows_at_once; ++i) tile[first_row + i * rows_at_once][column] = loaded[i];
  }

  __device__ void store(const Tile<T>& tile, Channels<T>* slab) const {
    const int lane = threadIdx.x % lanes;
#pragma unroll
    for (int pixel = threadIdx.x / lanes; pixel < pixels_per_block; pixel += threads / lanes) {
      if (first_pixel_ + pixel >= plane_size_) break;
      Channels<T> channels;
#pragma unroll
      for (int c = 0; c < Channels<T>::count; ++c) channels.values[c] = tile[lane * Channels<T>::count + c][pixel];
      slab[(image_ * plane_size_ + first_pixel_ + pixel) * lanes + lane] = channels;
    }
  }

 private:
  int plane_size_;
  int image_;
  int first_pixel_;
};

}  // namespace opgraft::ops::deformable_pool
