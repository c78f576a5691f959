// Without nvcc this file is compiled as C++, to nothing.
#ifdef __CUDACC__

#include "../../common/launch.cuh"
#include "../nms/block.cuh"
#include "rotated.hpp"

// One kernel lists the candidates, in any order. The next gives each a warp, which looks for a better one that overlaps
// it. The last gives each survivor a warp, which counts the better ones: that is its slot.
namespace opgraft::nms::turned {

inline constexpr int threads = 256;
inline constexpr int blocks_to_fill_a_gpu = 512;
/// A warp asks whether it may stop only after so many loads a lane, which are then in flight together.
inline constexpr int loads = 4;

struct Lists {
  int* counts;  ///< Candidates and survivors.
  Key* keys;
  Key* survivors;
  Spot* spots;
  Spread* spreads;
  std::int64_t room;

  __device__ Lists of(int image) const {
    const std::int64_t first = image * room;
    return {counts + 2 * image, keys + first, survivors + first, spots + first, spreads + first, room};
  }
};

__device__ inline int first_of_warp() { return static_cast<int>(blockIdx.x) * (threads / warp_size) + warp_id(); }
__device__ inline int all_warps() { return static_cast<int>(gridDim.x) * (threads / warp_size); }

static __global__ void __launch_bounds__(threads)
    list_candidates(const __grid_constant__ RotatedProblem problem, Lists all) {
  release_next_kernel();
  const HeadSource& source = problem.upright.source;
  const int image = static_cast<int>(blockIdx.y);
  const int group = static_cast<int>(blockIdx.x) * threads + thread_id();
  if (group >= source.groups()) return;
  const Lists lists = all.of(image);
  const HeadSource::Members members = source.open(image, group);
  for (auto bits = members.bits; bits != 0; bits &= bits - 1) {
    const Key key = source.key(members, lowest_bit(bits));
    if (key == 0) continue;
    if (!problem.upright.rules.suppress) {
      lists.survivors[atomicAdd(&lists.counts[1], 1)] = key;
      continue;
    }
    const int at = atomicAdd(&lists.counts[0], 1);
    lists.keys[at] = key;
    problem.measure(image, key, lists.spots[at], lists.spreads[at]);
  }
}

static __global__ void __launch_bounds__(threads) list_survivors(ProbIou overlap, Lists all) {
  release_next_kernel();
  await_previous_kernel();
  const Lists lists = all.of(static_cast<int>(blockIdx.y));
  const int count = lists.counts[0];
  for (int own = first_of_warp(); own < count; own += all_warps()) {
    const Key key = lists.keys[own];
    const Spot spot = lists.spots[own];
    const Spread spread = lists.spreads[own];
    bool beaten = false;
    for (int first = 0; first < count && !beaten; first += loads * warp_size) {
      Spot others[loads];
      for (int i = 0; i < loads; ++i) others[i] = lists.spots[min(first + i * warp_size + lane_id(), count - 1)];
      for (int i = 0; i < loads; ++i) {
        const int other = min(first + i * warp_size + lane_id(), count - 1);
        beaten = beaten || (overlap.may_overlap(others[i], spot) && lists.keys[other] > key &&
                            overlap.overlaps(others[i], lists.spreads[other], spot, spread));
      }
      beaten = __any_sync(all_lanes, beaten) != 0;
    }
    if (!beaten && lane_id() == 0) lists.survivors[atomicAdd(&lists.counts[1], 1)] = key;
  }
}

static __global__ void __launch_bounds__(threads)
    write_survivors(const __grid_constant__ RotatedProblem problem, Lists all) {
  await_previous_kernel();
  const int image = static_cast<int>(blockIdx.y);
  const Lists lists = all.of(image);
  const int count = lists.counts[1];
  const int capacity = problem.upright.results.capacity;
  for (int own = first_of_warp(); own < count; own += all_warps()) {
    const Key key = lists.survivors[own];
    int slot = 0;
    for (int first = 0; first < count && slot < capacity; first += loads * warp_size) {
      for (int i = 0; i < loads; ++i) {
        const int other = first + i * warp_size + lane_id();
        slot += __popc(__ballot_sync(all_lanes, other < count && lists.survivors[other] > key));
      }
    }
    if (slot < capacity && lane_id() == 0) problem.write(image, slot, key);
  }
  const int thread = first_of_warp() * warp_size + lane_id();
  const int kept = min(count, capacity);
  for (int slot = kept + thread; slot < capacity; slot += all_warps() * warp_size) problem.pad(image, slot);
  if (thread == 0) problem.upright.results.counts[image] = kept;
}

}  // namespace opgraft::nms::turned

namespace opgraft::nms {

void run(kit::Cuda on, const RotatedProblem& problem) {
  const auto& [images, source, rules, results] = problem.upright;
  if (images == 0) return;
  kit::require(images <= max_grid_height, "the batch is ", images, "; the limit is ", max_grid_height);
  const std::int64_t room = std::int64_t{source.rows} * (source.multi_label ? source.classes : 1);
  const turned::Lists lists{on.workspace.take<int>(2 * images),       on.workspace.take<Key>(images * room),
                            on.workspace.take<Key>(images * room),    on.workspace.take<Spot>(images * room),
                            on.workspace.take<Spread>(images * room), room};
  kit::require(cudaMemsetAsync(lists.counts, 0, 2 * sizeof(int) * images, on.stream));

  constexpr int threads = turned::threads;
  turned::list_candidates<<<dim3(source.groups() / threads + 1, images), threads, 0, on.stream>>>(problem, lists);
  const dim3 grid(std::max(turned::blocks_to_fill_a_gpu / images, 16), images);
  if (rules.suppress) {
    launch_chained(turned::list_survivors, grid, threads, 0, on.stream, ProbIou(rules.overlap.threshold), lists);
  }
  launch_chained(turned::write_survivors, grid, threads, 0, on.stream, problem, lists);
}

}  // namespace opgraft::nms

#endif
