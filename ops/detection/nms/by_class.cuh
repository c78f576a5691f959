#pragma once

#include <optional>

#include "select.cuh"

// The way out for an image whose one block would have to walk past very many candidates that are suppressed, or whose
// classes are full. Where classes do not affect each other, a block for each lists what survives in its class. The last
// block to finish selects from those as usual, since survivors survive again.
namespace opgraft::nms {

struct RelistMemory {
  Key band[band_capacity];
  Box kept_boxes[most_relisted_survivors];
  int kept_labels[most_relisted_survivors];
  BlockScratch block;
  int band_count;
  union {
    struct {
      Key binned[band_capacity];
      Histogram histogram;
    } sorting;
    SuppressorScratch suppressor;
  };
};

union ByClassMemory {
  RelistMemory relist;
  SelectMemory select;
};

struct ByClassPlan {
  Rules rules;   ///< For one class alone.
  int capacity;  ///< The most that a class lists.
  int blocks;    ///< For each image.
  int cost;      ///< In bands of the ordinary selection.
};

inline std::optional<ByClassPlan> plan_by_class(const Problem<ScoreSource>& problem, const WorkspaceLayout& layout) {
  const ScoreSource& source = problem.source;
  const Rules& rules = problem.rules;
  const int limit = rules.max_per_class;
  const bool side_by_side = limit == unlimited ? rules.max_candidates == unlimited : rules.max_candidates > limit;
  if (!side_by_side || rules.agnostic || !source.multi_label || source.classes < 2) return std::nullopt;
  if (source.rows * source.classes <= 4 * band_capacity) return std::nullopt;  // Too few to need it.

  // With too many survivors to hold, it only applies the limit. A limit too high for the list drops few candidates.
  const int most_kept = std::min({problem.results.capacity, limit, source.rows});
  const bool suppress = rules.suppress && most_kept <= most_relisted_survivors;
  const int capacity = suppress ? most_kept : limit;
  if (std::int64_t{capacity} * source.classes > layout.list_room()) return std::nullopt;

  constexpr int blocks_to_fill_a_gpu = 128;
  constexpr int rows_as_slow_as_a_band = 16384;
  const int blocks = std::clamp(blocks_to_fill_a_gpu / problem.images, 1, source.classes);
  const std::int64_t turns = (source.classes + blocks - 1) / blocks;
  const auto cost = std::min<std::int64_t>(turns * (2 + source.rows / rows_as_slow_as_a_band), unlimited - 1);
  return ByClassPlan{{.overlap = rules.overlap, .suppress = suppress, .agnostic = true, .max_candidates = limit},
                     capacity,
                     blocks,
                     static_cast<int>(cost)};
}

__device__ inline void relist_class(const ScoreSource& source, const ByClassPlan& plan, int image, int label,
                                    Workspace workspace, RelistMemory& shared) {
  workspace.kept_boxes = shared.kept_boxes;
  workspace.kept_labels = shared.kept_labels;
  const auto load = [&](int row) { return source.key_at(image, row, label); };
  const Keys<decltype(load)> keys{source.rows, load};
  const int least = min(plan.rules.max_candidates, band_capacity / 2);
  Suppressor suppressor(plan.rules, 1, plan.capacity, workspace, shared.suppressor, shared.block);
  for (Key high = highest_key; high >= lowest_key && !suppressor.done();) {
    __syncthreads();
    if (thread_id() == 0) shared.band_count = 0;
    const Key floor = find_floor(keys, high, least, band_capacity, shared.sorting.histogram, shared.block);
    __syncthreads();
    keys.for_each(floor, high, [&](int, Key key) { shared.band[atomicAdd(&shared.band_count, 1)] = key; });
    __syncthreads();
    high = floor - 1;
    const int count = shared.band_count;
    sort_band(shared.band, count, shared.sorting.binned, shared.sorting.histogram, shared.block);
    suppressor.admit_band(source, image, shared.band, count, [&](int, Key key, const Candidate&) {
      workspace.keys[atomicAdd(&workspace.counts->relisted, 1)] = alone(key);
    });
  }
}

/// Whether the image's other blocks have all been here. If so, their writes are visible.
__device__ inline bool arrives_last(int* arrivals) {
  __threadfence();
  __syncthreads();
  const bool last = __syncthreads_or(thread_id() == 0 && atomicAdd(arrivals, 1) == gridDim.y - 1) != 0;
  __threadfence();
  return last;
}

/// Usually it has nothing to do.
static __global__ void __launch_bounds__(block_size, 1)
    select_by_class(const __grid_constant__ Problem<ScoreSource> problem, const __grid_constant__ ByClassPlan plan,
                    WorkspaceLayout layout, void* memory) {
  const int image = static_cast<int>(blockIdx.x);
  const Workspace workspace = layout.of_image(memory, image);
  await_previous_kernel();
  if (workspace.counts->given_up == 0) return;

  ByClassMemory& shared = shared_memory<ByClassMemory>();
  for (int label = static_cast<int>(blockIdx.y); label < problem.source.classes; label += plan.blocks) {
    relist_class(problem.source, plan, image, label, workspace, shared.relist);
  }
  if (arrives_last(&workspace.counts->blocks_done)) select_within(unlimited, problem, image, workspace, shared.select);
}

}  // namespace opgraft::nms
