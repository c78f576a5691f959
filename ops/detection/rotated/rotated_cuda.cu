// A block for each class lists its survivors, and then a block for each image writes the best of them.
#ifdef __CUDACC__

#include "../../common/index.hpp"
#include "../../common/launch.cuh"
#include "../nms/band.cuh"
#include "rotated.hpp"

namespace opgraft::rotated {

using nms::block_size;
using nms::block_warps;
using nms::thread_id;
using nms::warp_size;

struct Lists {
  int* counts;      ///< Of each image's survivors,
  Key* survivors;   ///< which are in no order.
  Rectangle* kept;  ///< For each class.
};

/// A rectangle for each thread.
struct Tile {
  Bounds bounds[block_size];
  Sides sides[block_size];
  unsigned members[2][block_warps];  ///< Two sets of threads.

  __device__ void put(const Rectangle& rectangle) {
    bounds[thread_id()] = rectangle.bounds;
    sides[thread_id()] = rectangle.sides;
  }

  /// Which of the rectangles that a warp has put, among `lanes`, suppress `own`. Those that are near are found first,
  /// so that a warp's threads do their few exact tests together.
  __device__ unsigned rivals(int warp, unsigned lanes, const Rectangle& own, float threshold) const {
    if (lanes == 0) return 0;
    unsigned near = 0;
#pragma unroll
    for (int i = 0; i < warp_size; ++i) near |= bounds[(warp * warp_size) + i].meets(own.bounds) ? 1U << i : 0U;
    unsigned found = 0;
    for (near &= lanes; near != 0; near &= near - 1) {
      const int lane = nms::lowest_bit(near);
      const int at = (warp * warp_size) + lane;
      if (suppresses({bounds[at], sides[at]}, own, threshold)) found |= 1U << lane;
    }
    return found;
  }
};

struct Memory {
  Key band[nms::band_capacity];
  nms::BlockScratch block;
  int count;
  union {
    struct {
      Key binned[nms::band_capacity];
      nms::Histogram histogram;
    } sorting;
    Tile tile;
  };
};

/// Sorts the best keys up to `high` into the band, lowers `high` below them, and returns their number.
template <class Load>
__device__ int next_band(const nms::Keys<Load>& keys, Key& high, Memory& shared) {
  __syncthreads();
  if (thread_id() == 0) shared.count = 0;
  const Key floor =
      nms::find_floor(keys, high, nms::band_capacity / 2, nms::band_capacity, shared.sorting.histogram, shared.block);
  __syncthreads();
  keys.for_each(floor, high, [&](int, Key key) { shared.band[atomicAdd(&shared.count, 1)] = key; });
  __syncthreads();
  high = floor - 1;
  const int count = shared.count;
  if (count > 0) nms::sort_band(shared.band, count, shared.sorting.binned, shared.sorting.histogram, shared.block);
  return count;
}

__device__ inline bool survives_earlier(const Rectangle* kept, int count, const Rectangle& own, bool alive,
                                        float threshold, Tile& tile) {
  for (int first = 0; first < count; first += block_size) {
    if (first + thread_id() < count) tile.put(kept[first + thread_id()]);
    __syncthreads();
    const int size = min(count - first, block_size);
    for (int warp = 0; alive && warp * warp_size < size; ++warp) {
      const unsigned lanes = nms::all_lanes >> max(((warp + 1) * warp_size) - size, 0);
      alive = tile.rivals(warp, lanes, own, threshold) == 0;
    }
    __syncthreads();
  }
  return alive;
}

/// "Keep unless a kept rival exists" has one fixed point, the greedy answer. Each round settles at least one more
/// thread, and a handful usually settle all.
__device__ inline bool survives_own_tile(const Rectangle& own, bool alive, float threshold, Tile& tile) {
  const auto publish = [&](int set, bool is_member) {
    const unsigned lanes = __ballot_sync(nms::all_lanes, is_member);
    if (nms::lane_id() == 0) tile.members[set][nms::warp_id()] = lanes;
  };
  tile.put(own);
  publish(0, alive);
  __syncthreads();

  unsigned rivals[block_warps];
  const int warps = alive ? nms::warp_id() + 1 : 0;
#pragma unroll 1
  for (int warp = 0; warp < warps; ++warp) {
    const unsigned earlier = warp == nms::warp_id() ? nms::earlier_lanes() : nms::all_lanes;
    rivals[warp] = tile.rivals(warp, tile.members[0][warp] & earlier, own, threshold);
  }
  bool keep = alive;
  for (int set = 0;; set ^= 1) {
    unsigned kept_rivals = 0;
    for (int warp = 0; warp < warps; ++warp) kept_rivals |= rivals[warp] & tile.members[set][warp];
    const bool before = keep;
    keep = alive && kept_rivals == 0;
    publish(set ^ 1, keep);
    if (__syncthreads_or(keep != before) == 0) return keep;
  }
}

__global__ void __launch_bounds__(block_size) suppress_classes(const __grid_constant__ Problem problem, Lists lists) {
  __shared__ Memory shared;
  release_next_kernel();
  const int image = static_cast<int>(blockIdx.x) / problem.classes;
  const int label = static_cast<int>(blockIdx.x) % problem.classes;
  const int slots = problem.slots();
  Rectangle* kept = lists.kept + (std::int64_t{blockIdx.x} * slots);
  Key* survivors = lists.survivors + (std::int64_t{image} * problem.classes * slots);
  const auto load = [&](int row) { return problem.key(image, label, row); };
  const nms::Keys<decltype(load)> keys{problem.rows, load};

  int found = 0;
  int unvisited = problem.top_k;
  for (Key high = nms::highest_key; high >= nms::lowest_key && found < slots && unvisited > 0;) {
    const int count = min(next_band(keys, high, shared), unvisited);
    unvisited -= count;
    for (int first = 0; first < count && found < slots; first += block_size) {
      const Key key = first + thread_id() < count ? shared.band[first + thread_id()] : 0;
      const Rectangle own = key != 0 ? problem.rectangle(image, key) : Rectangle{};
      const bool alive = survives_earlier(kept, found, own, key != 0, problem.iou_threshold, shared.tile);
      const bool keep = survives_own_tile(own, alive, problem.iou_threshold, shared.tile);

      int total = 0;
      const int slot = found + shared.block.sum_before(keep ? 1 : 0, total);
      if (keep && slot < slots) {
        kept[slot] = own;
        survivors[atomicAdd(&lists.counts[image], 1)] = key;
      }
      found += total;
      __syncthreads();
    }
  }
}

__global__ void __launch_bounds__(block_size) write_best(const __grid_constant__ Problem problem, Lists lists) {
  __shared__ Memory shared;
  await_previous_kernel();
  const int image = static_cast<int>(blockIdx.x);
  const Key* survivors = lists.survivors + (std::int64_t{image} * problem.classes * problem.slots());
  const auto load = [&](int i) { return __ldcg(&survivors[i]); };
  const nms::Keys<decltype(load)> keys{__ldcg(&lists.counts[image]), load};

  int written = 0;
  for (Key high = nms::highest_key; high >= nms::lowest_key && written < problem.capacity;) {
    const int count = min(next_band(keys, high, shared), problem.capacity - written);
    for (int i = thread_id(); i < count; i += block_size) problem.write(image, written + i, shared.band[i]);
    written += count;
  }
  for (int slot = written + thread_id(); slot < problem.capacity; slot += block_size) problem.write(image, slot, 0);
}

void run(kit::Cuda on, const Problem& problem) {
  const int blocks = ops::indexable(std::int64_t{problem.images} * problem.classes);
  const std::int64_t all_slots = std::int64_t{blocks} * problem.slots();
  const Lists lists{on.workspace.take<int>(problem.images), on.workspace.take<Key>(all_slots),
                    on.workspace.take<Rectangle>(all_slots)};
  kit::require(cudaMemsetAsync(lists.counts, 0, problem.images * sizeof(int), on.stream));
  if (blocks == 0) {
    write_best<<<problem.images, block_size, 0, on.stream>>>(problem, lists);
    return;
  }
  suppress_classes<<<blocks, block_size, 0, on.stream>>>(problem, lists);
  launch_chained(write_best, problem.images, block_size, 0, on.stream, problem, lists);
}

}  // namespace opgraft::rotated

#endif
