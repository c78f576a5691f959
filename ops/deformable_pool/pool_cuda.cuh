// DeformablePool on the GPU.
//
// Offsets scatter neighbouring bins over different rows, so reading NCHW costs a cache line for every pair of pixels.
// With many bins it is faster to go slab by slab. A slab is 128 bytes' worth of channels, rearranged so that they lie
// together for each pixel: eight threads then read a pixel as one line, and the slab stays in L2 while it is pooled.
// Each launch pools one slab and rearranges the next, so that work bound by L2 overlaps work bound by memory.
#pragma once

#include "sampling.hpp"

namespace opgraft::ops::deformable_pool {

inline constexpr int threads = 256;
inline constexpr int lanes = 8;  // Threads for one pixel or bin.
inline constexpr int bins_per_block = threads / lanes;
inline constexpr int pixels_per_block = 64;

template <class T>
struct alignas(16) Channels {
  static constexpr int count = 16 / sizeof(T);
  T values[count];
};

template <class T>
inline constexpr int slab_channels = lanes * Channels<T>::count;

/// The odd row length spreads a column over the banks.
template <class T>
using Tile = T[slab_channels<T>][pixels_per_block + 4 / sizeof(T)];

template <class T>
__device__ void rearrange(const Problem<T>& problem, int block, int first_channel, Channels<T>* slab, Tile<T>& tile) {
  const int plane_size = static_cast<int>(problem.plane_size());
  const int blocks_per_image = (plane_size + pixels_per_block - 1) / pixels_per_block;
  const int image = block / blocks_per_image;
  const int first_pixel = block % blocks_per_image * pixels_per_block;

  constexpr int rows_at_once = threads / pixels_per_block;
  const int column = threadIdx.x % pixels_per_block;
  const int first_row = threadIdx.x / pixels_per_block;
  const T* source = problem.plane(image, first_channel) + first_pixel + column;
  T loaded[slab_channels<T> / rows_at_once];
#pragma unroll
  for (int i = 0; i < slab_channels<T> / rows_at_once; ++i) {
    const int row = first_row + i * rows_at_once;
    const bool exists = first_channel + row < problem.channels && first_pixel + column < plane_size;
    loaded[i] = exists ? source[std::int64_t{row} * plane_size] : T(0.F);
  }
#pragma unroll
  for (int i = 0; i < slab_channels<T> / rows_at_once; ++i) tile[first_row + i * rows_at_once][column] = loaded[i];
  __syncthreads();

  const int lane = threadIdx.x % lanes;
#pragma unroll
  for (int pixel = threadIdx.x / lanes; pixel < pixels_per_block; pixel += threads / lanes) {
    if (first_pixel + pixel >= plane_size) break;
    Channels<T> channels;
#pragma unroll
    for (int c = 0; c < Channels<T>::count; ++c) channels.values[c] = tile[lane * Channels<T>::count + c][pixel];
    slab[(image * plane_size + first_pixel + pixel) * lanes + lane] = channels;
  }
}

template <class T>
__device__ void pool(const Problem<T>& problem, int block, int first_channel, const Channels<T>* __restrict__ slab,
                     Tile<T>& tile) {
  const int first_bin = block * bins_per_block;
  const int lane = threadIdx.x % lanes;
  const int slot = threadIdx.x / lanes;
  const Bin bin = first_bin + slot < problem.bin_count ? problem.bin(first_bin + slot) : Bin{};

  float sums[Channels<T>::count] = {};
  for (int i = bin.y.first; i < bin.y.last; ++i) {
    const Tap y = bin.y.tap(i, problem.height);
    if (!y.inside) continue;
    const Channels<T>* upper = slab + (bin.image * problem.height + y.low) * problem.width * lanes + lane;
    const Channels<T>* lower = slab + (bin.image * problem.height + y.high) * problem.width * lanes + lane;
#pragma unroll 1
    for (int j = bin.x.first; j < bin.x.last; ++j) {
      const Tap x = bin.x.tap(j, problem.width);
      if (!x.inside) continue;
      const Channels<T> a = upper[x.low * lanes], b = upper[x.high * lanes];
      const Channels<T> c = lower[x.low * lanes], d = lower[x.high * lanes];
#pragma unroll
      for (int k = 0; k < Channels<T>::count; ++k) {
        sums[k] += blend(blend(a.values[k], b.values[k], x.high_weight), blend(c.values[k], d.values[k], x.high_weight),
                         y.high_weight);
      }
    }
  }

  // The output has a RoI's bins together, so the block turns its results round to write them.
  const float weight = bin.weight();
#pragma unroll
  for (int k = 0; k < Channels<T>::count; ++k) tile[lane * Channels<T>::count + k][slot] = sums[k] * weight;
  __syncthreads();
  const int column = threadIdx.x % bins_per_block;
  if (first_bin + column >= problem.bin_count) return;
  T* target = &problem.output(first_bin + column, first_channel);
#pragma unroll
  for (int row = threadIdx.x / bins_per_block; row < slab_channels<T>; row += lanes) {
    if (first_channel + row < problem.channels) target[row * problem.bins_per_roi()] = tile[row][column];
  }
}

/// The first `pool_blocks` blocks pool `ready`, the slab that ends at `next_channel`. The others fill `next`.
template <class T>
__global__ void __launch_bounds__(threads) slab_kernel(const Problem<T> problem, int pool_blocks, int next_channel,
                                                       const Channels<T>* ready, Channels<T>* next) {
  __shared__ Tile<T> tile;
  const int block = blockIdx.x;
  if (block < pool_blocks) {
    pool(problem, block, next_channel - slab_channels<T>, ready, tile);
  } else {
    rearrange(problem, block - pool_blocks, next_channel, next, tile);
  }
}

template <class T>
void pool_by_slabs(kit::Cuda on, const Problem<T>& problem) {
  const std::int64_t pixels = problem.images * problem.plane_size();
  Channels<T>* ready = on.workspace.take<Channels<T>>(pixels * lanes);
  Channels<T>* next = on.workspace.take<Channels<T>>(pixels * lanes);
  const int blocks_per_image = static_cast<int>((problem.plane_size() + pixels_per_block - 1) / pixels_per_block);
  for (int channel = 0; channel < problem.channels + slab_channels<T>; channel += slab_channels<T>) {
    const int pool_blocks = channel == 0 ? 0 : (problem.bin_count + bins_per_block - 1) / bins_per_block;
    const int fill_blocks = channel < problem.channels ? problem.images * blocks_per_image : 0;
    slab_kernel<<<pool_blocks + fill_blocks, threads, 0, on.stream>>>(problem, pool_blocks, channel, ready, next);
    std::swap(ready, next);
  }
}

/// A thread for each output.
template <class T>
void pool_directly(const kit::Cuda& on, const Problem<T>& problem) {
  on.each(std::int64_t{problem.bin_count} * problem.channels, [=] __device__(std::int64_t index) {
    const int bin_index = static_cast<int>(index % problem.bin_count);
    const int channel = static_cast<int>(index / problem.bin_count);
    const Bin bin = problem.bin(bin_index);
    float sum = 0;
    for (int i = bin.y.first; i < bin.y.last; ++i) {
      const Tap y = bin.y.tap(i, problem.height);
      for (int j = bin.x.first; y.inside && j < bin.x.last; ++j) {
        const Tap x = bin.x.tap(j, problem.width);
        if (x.inside) sum += problem.interpolate(problem.plane(bin.image, channel), y, x);
      }
    }
    problem.output(bin_index, channel) = sum * bin.weight();
  });
}

/// Slabs are indexed with an int. Features that are larger are pooled directly.
inline constexpr std::int64_t most_slab_pixels = INT32_MAX / lanes - pixels_per_block;

inline std::size_t slab_workspace(std::int64_t pixels) {
  return 2 * kit::Workspace::bytes<Channels<float>>(std::min(pixels, most_slab_pixels) * lanes);
}

template <class T>
void pool_on_gpu(const kit::Cuda& on, const Problem<T>& problem) {
  // Rearranging a pixel costs about an eighth of what it saves on a bin, and each slab costs a launch.
  const std::int64_t pixels = problem.images * problem.plane_size();
  const bool pays = problem.bin_count >= std::max<std::int64_t>(pixels / 8, 1024) && problem.channels >= lanes;
  if (pays && pixels > 0 && pixels <= most_slab_pixels) {
    pool_by_slabs(on, problem);
  } else {
    pool_directly(on, problem);
  }
}

}  // namespace opgraft::ops::deformable_pool
