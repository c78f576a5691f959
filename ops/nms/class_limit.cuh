#pragma once

#include "floor.cuh"
#include "nms.hpp"
#include "scan.cuh"

namespace opgraft::nms {

/// Replaces a list that ran out of room with the best `limit` candidates of each class, a block for each. Otherwise
/// one block might have to walk past millions of candidates whose classes are full. Usually it has nothing to do.
static __global__ void __launch_bounds__(block_size)
    relist_by_class(const __grid_constant__ ScoreSource source, int limit, WorkspaceLayout layout, void* memory) {
  __shared__ Histogram histogram;
  __shared__ BlockScratch block;
  const int image = static_cast<int>(blockIdx.x);
  const Workspace workspace = layout.of_image(memory, image);
  release_next_kernel();
  await_previous_kernel();
  if (workspace.counts->groups == 0) return;

  for (int label = static_cast<int>(blockIdx.y); label < source.classes; label += static_cast<int>(gridDim.y)) {
    const auto load = [&](int row) { return source.key_at(image, row, label); };
    const Keys<decltype(load)> keys{source.rows, load};
    const Key floor = find_floor(keys, highest_key, limit, limit, histogram, block);
    keys.for_each(floor, highest_key,
                  [&](int, Key key) { workspace.keys[atomicAdd(&workspace.counts->relisted, 1)] = alone(key); });
    __syncthreads();
  }
}

inline void limit_classes(cudaStream_t stream, const Problem<ScoreSource>& problem, const WorkspaceLayout& layout,
                          void* memory) {
  const ScoreSource& source = problem.source;
  const int limit = problem.rules.max_per_class;
  // A limit too high to fit the list drops few candidates, and a lone class ends the search when it is full.
  if (std::int64_t{limit} * source.classes > layout.list_room() || problem.rules.max_candidates <= limit) return;
  constexpr int blocks_to_fill_a_gpu = 256;
  const dim3 grid(problem.images, std::clamp(blocks_to_fill_a_gpu / problem.images, 1, source.classes));
  launch_chained(relist_by_class, grid, block_size, 0, stream, source, limit, layout, memory);
}

}  // namespace opgraft::nms
