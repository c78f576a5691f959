#pragma once

#include "../../common/launch.cuh"
#include "block.cuh"
#include "workspace.hpp"

// Reads every score once, with a thread for each group, and lists the keys of those that pass. When the list runs out
// of room, each further group gets one key, its best, which stands for all its candidates. The list's order varies from
// run to run and it may hold zeros; neither affects the result.
namespace opgraft::nms {

inline constexpr int scan_block_size = 128;

/// A listed key with its lowest bit cleared stands for no other.
__device__ inline Key alone(Key key) { return key & ~Key{1}; }
__device__ inline bool is_alone(Key key) { return (key & 1U) == 0; }

/// The listed key that stands for both `listed` and the candidate `key`. Either may be 0.
__device__ inline Key joined(Key listed, Key key) {
  if (listed == 0 || key == 0) return listed | alone(key);
  return key > listed ? key : listed | 1U;
}

__device__ inline int listed_keys(const Workspace& workspace) {
  const ListCounts& counts = *workspace.counts;
  const int scanned = min(counts.candidates, workspace.candidate_room) + counts.groups;
  return counts.relisted > 0 ? counts.relisted : scanned;
}

struct Reservation {
  int first;
  int warp_end;
};

/// Takes `count` consecutive places for each lane, with one atomic for the warp.
__device__ inline Reservation reserve(int* counter, int count) {
  const int through_own = warp_prefix(count);
  const int end = lane_id() == warp_size - 1 ? atomicAdd(counter, through_own) + through_own : 0;
  const int warp_end = __shfl_sync(all_lanes, end, warp_size - 1);
  return {warp_end - __shfl_sync(all_lanes, through_own, warp_size - 1) + through_own - count, warp_end};
}

static __global__ void clear_counts(WorkspaceLayout layout, void* memory, int images) {
  release_next_kernel();
  const int image = static_cast<int>(blockIdx.x * blockDim.x) + thread_id();
  if (image < images) *layout.of_image(memory, image).counts = {};
}

template <class Source>
__global__ void __launch_bounds__(scan_block_size)
    scan_groups(const __grid_constant__ Source source, WorkspaceLayout layout, void* memory, int first_image) {
  release_next_kernel();
  const int image = first_image + static_cast<int>(blockIdx.y);
  const int group = static_cast<int>(blockIdx.x) * scan_block_size + thread_id();
  const auto members = group < source.groups() ? source.open(image, group) : typename Source::Members{};
  if (!__any_sync(all_lanes, members.bits != 0 || group == 0)) return;

  await_previous_kernel();
  const Workspace workspace = layout.of_image(memory, image);
  auto [at, warp_end] = reserve(&workspace.counts->candidates, __popc(members.bits));
  const bool fits = warp_end <= workspace.candidate_room;
  Key best = 0;
  for (auto bits = members.bits; bits != 0; bits &= bits - 1, ++at) {
    const Key key = source.key(members, lowest_bit(bits));
    if (at < workspace.candidate_room) workspace.keys[at] = fits ? alone(key) : 0;
    best = joined(best, key);
  }
  if (fits) return;
  at = reserve(&workspace.counts->groups, best != 0 ? 1 : 0).first;
  if (best != 0) workspace.keys[workspace.candidate_room + at] = best;
}

}  // namespace opgraft::nms
