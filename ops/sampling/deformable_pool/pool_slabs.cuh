// Pooling from slabs, as many at a time as stay in L2. Each launch pools one such stack and fills the next, and each
// block does a part of both, so that work bound by L2 overlaps work bound by memory.
#pragma once

#include "../../common/launch.cuh"
#include "slab.cuh"

namespace opgraft::ops::deformable_pool {

inline constexpr int bins_per_block = threads / lanes;
#if __CUDA_ARCH__ == 750
inline constexpr int resident_blocks = 4;
#else
inline constexpr int resident_blocks = 6;
#endif

/// The pixels that a block's bins read. A large bin takes several rounds, each with some of its samples.
class Footprints {
 public:
  /// Fills them with a thread for each axis of each bin, and says whether that bin needs another round.
  template <class T>
  __device__ bool trace(const Problem<T>& problem, int round) {
    if (threadIdx.x >= 2 * bins_per_block) return false;
    const int slot = threadIdx.x / 2;
    const auto axis = static_cast<Axis>(threadIdx.x % 2);
    const int bin = min(static_cast<int>(blockIdx.x) * bins_per_block + slot, problem.bin_count - 1);
    const Samples samples = problem.samples(bin, axis);

    const int pieces = (samples.last - samples.first + samples_per_round - 1) / samples_per_round;
    const int other_pieces = __shfl_xor_sync(~0U, pieces, 1);
    const int rounds = pieces * other_pieces;
    // A pixel becomes its part of an index into the slab.
    const int stride = axis == x_axis ? lanes : problem.width * lanes;
    const int origin = axis == x_axis ? 0 : problem.image_of(bin) * problem.height * stride;
    Side& side = sides_[slot][axis];
    int size = 0;
    if (round < rounds) {
      const int begin = samples.first + (axis == x_axis ? round % pieces : round / other_pieces) * samples_per_round;
      samples.for_each_share(begin, min(begin + samples_per_round, samples.last), problem.extent(axis),
                             [&](Share share) { side.shares[size++] = {origin + share.pixel * stride, share.weight}; });
    }
    if (axis == x_axis && size % 2 != 0) {  // Columns are read in pairs. A weight of 0 would make infinity NaN.
      side.shares[size - 1].weight /= 2;
      side.shares[size] = side.shares[size - 1];
      ++size;
    }
    side.size = size;
    return round + 1 < rounds;
  }

  /// Adds this thread's channels of its bin.
  template <class T>
  __device__ void accumulate(const Channels<T>* slab, float* sums) const {
    const auto& [xs, ys] = sides_[threadIdx.x / lanes];
    const Channels<T>* own = slab + threadIdx.x % lanes;
    // Two loads in flight do best: more cost registers, and so resident blocks.
#pragma unroll 1
    for (int i = 0; i < ys.size; ++i) {
      const Share y = ys.shares[i];
#pragma unroll 1
      for (int j = 0; j < xs.size; j += 2) {
        const Share left = xs.shares[j];
        const Share right = xs.shares[j + 1];
        const Channels<T> a = own[y.pixel + left.pixel];
        const Channels<T> b = own[y.pixel + right.pixel];
        a.add_to(sums, y.weight * left.weight);
        b.add_to(sums, y.weight * right.weight);
      }
    }
  }

 private:
  static constexpr int samples_per_round = 12;

  struct alignas(16) Side {
    Share shares[2 * samples_per_round];
    int size;
  };
  Side sides_[bins_per_block][2];
};

/// The output has a RoI's bins together, so the block turns its results round to write them.
template <class T>
__device__ void write_bins(const Problem<T>& problem, int first_channel, const float* sums, Tile<T>& tile) {
#pragma unroll
  for (int k = 0; k < Channels<T>::count; ++k) {
    tile[threadIdx.x % lanes * Channels<T>::count + k][threadIdx.x / lanes] = sums[k];
  }
  __syncthreads();
  const int column = threadIdx.x % bins_per_block;
  const int bin = blockIdx.x * bins_per_block + column;
  if (bin >= problem.bin_count) return;
  T* target = &problem.output(bin, first_channel);
#pragma unroll
  for (int i = 0; i < Channels<T>::count; ++i) {
    const int row = threadIdx.x / bins_per_block + i * lanes;
    if (first_channel + row < problem.channels) store_once(&target[row * problem.bins_per_roi()], tile[row][column]);
  }
}

/// Consecutive slabs, and the blocks that work on each.
template <class T>
struct Stack {
  Channels<T>* data;
  int first_channel;
  int slabs;
  int blocks;

  __device__ bool has_work() const { return blockIdx.x < blocks && blockIdx.y < slabs; }
  __device__ int own_channel() const { return first_channel + blockIdx.y * slab_channels<T>; }
};

template <class T>
__global__ void __launch_bounds__(threads, resident_blocks)
    pool_and_fill(const Problem<T> problem, const Stack<T> ready, const Stack<T> next, int slab_size) {
  __shared__ Tile<T> tile;
  __shared__ Footprints footprints;
  release_next_kernel();
  bool more = ready.has_work() && footprints.trace(problem, 0);
  if (next.has_work()) Strip(problem).load(problem, next.own_channel(), tile);
  __syncthreads();

  await_previous_kernel();
  if (next.has_work()) Strip(problem).store(tile, next.data + blockIdx.y * slab_size);
  if (!ready.has_work()) return;

  float sums[Channels<T>::count] = {};
  for (int round = 1;; ++round) {
    footprints.accumulate(ready.data + blockIdx.y * slab_size, sums);
    if (__syncthreads_or(more) == 0) break;
    more = footprints.trace(problem, round);
    __syncthreads();
  }
  write_bins(problem, ready.own_channel(), sums, tile);
}

/// Slabs are indexed with an int.
inline constexpr std::int64_t most_slab_pixels = INT32_MAX / lanes - pixels_per_block;

/// Small slabs are stacked up to 8 MB, so that there are fewer launches and each fills the GPU.
inline constexpr std::int64_t stack_pixels = 65536;

inline std::size_t slab_workspace(std::int64_t pixels, std::int64_t channels) {
  const std::int64_t one = std::min(pixels, most_slab_pixels);
  const std::int64_t all = one * ((channels + slab_channels<float> - 1) / slab_channels<float>);
  return 2 * kit::Workspace::bytes<Channels<float>>(std::max(one, std::min(all, stack_pixels)) * lanes);
}

template <class T>
void pool_by_slabs(kit::Cuda on, const Problem<T>& problem) {
  const int pixels = static_cast<int>(problem.images * problem.plane_size());
  const int slabs = (problem.channels + slab_channels<T> - 1) / slab_channels<T>;
  const int depth = std::clamp<int>(stack_pixels / pixels, 1, std::min(slabs, max_grid_height));
  const int slab_size = pixels * lanes;
  const int pool_blocks = (problem.bin_count + bins_per_block - 1) / bins_per_block;
  const int fill_blocks = problem.images * fill_blocks_per_image(problem);

  Stack<T> ready{on.workspace.take<Channels<T>>(depth * slab_size), 0, 0, 0};
  Stack<T> next{on.workspace.take<Channels<T>>(depth * slab_size), 0, depth, fill_blocks};
  pool_and_fill<<<dim3(fill_blocks, depth), threads, 0, on.stream>>>(problem, ready, next, slab_size);
  for (int filled = depth; next.slabs > 0; filled += next.slabs) {
    std::swap(ready, next);
    ready.blocks = pool_blocks;
    next = {next.data, filled * slab_channels<T>, std::min(depth, slabs - filled), filled < slabs ? fill_blocks : 0};
    launch_chained(pool_and_fill<T>, dim3(std::max(ready.blocks, next.blocks), ready.slabs), threads, 0, on.stream,
                   problem, ready, next, slab_size);
  }
}

}  // namespace opgraft::ops::deformable_pool
