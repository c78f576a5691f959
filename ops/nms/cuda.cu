// Without nvcc this file is compiled as C++, to nothing.
#ifdef __CUDACC__

#include "class_limit.cuh"
#include "nms.hpp"
#include "queue.cuh"
#include "suppressor.cuh"

namespace opgraft::nms {
namespace {

struct SharedMemory {
  Key band[band_capacity];
  BlockScratch block;
  union {
    QueueScratch queue;
    SuppressorScratch suppressor;
  };
};
static_assert(sizeof(SharedMemory) <= 64 * 1024, "sm_75 has no more");

/// A block for each image visits candidates in falling order, and stops as soon as the output is full.
template <class Source>
__global__ void __launch_bounds__(block_size, 1)
    select_detections(const __grid_constant__ Problem<Source> problem, WorkspaceLayout layout, void* memory) {
  extern __shared__ uint4 shared_bytes[];
  auto& shared = *reinterpret_cast<SharedMemory*>(shared_bytes);
  const int image = static_cast<int>(blockIdx.x);
  const Source& source = problem.source;
  const Results& results = problem.results;
  const Workspace workspace = layout.of_image(memory, image);

  await_previous_kernel();
  Queue<Source> queue(source, image, workspace, shared.band, shared.queue, shared.block);
  Suppressor suppressor(problem.rules, source.classes, results.capacity, workspace, shared.suppressor, shared.block);
  while (!queue.empty() && !suppressor.done()) {
    const int count = queue.next_band();
    for (int first = 0; first < count && !suppressor.done(); first += block_size) {
      const Key key = first + thread_id() < count ? shared.band[first + thread_id()] : 0;
      const Candidate candidate = key != 0 ? source.candidate(image, key) : Candidate{};
      const int slot = suppressor.admit(candidate, min(count - first, block_size));
      if (slot >= 0) results.write(image, slot, key, candidate);
    }
  }
  for (int slot = suppressor.kept() + thread_id(); slot < results.capacity; slot += block_size) {
    results.pad(image, slot);
  }
  if (thread_id() == 0 && results.counts != nullptr) results.counts[image] = suppressor.kept();
}

}  // namespace

template <class Source>
void run(kit::Cuda on, const Problem<Source>& problem) {
  if (problem.images == 0) return;
  const int groups = problem.source.groups();
  const WorkspaceLayout layout(groups, problem.source.classes, problem.results.capacity);
  void* workspace = on.workspace.take<std::byte>(layout.bytes(problem.images));

  clear_counts<<<(problem.images + scan_block_size - 1) / scan_block_size, scan_block_size, 0, on.stream>>>(
      layout, workspace, problem.images);
  constexpr int max_grid_height = 65535;
  for (int first = 0; first < problem.images && groups > 0; first += max_grid_height) {
    const dim3 grid((groups + scan_block_size - 1) / scan_block_size,
                    std::min(problem.images - first, max_grid_height));
    launch_chained(scan_groups<Source>, grid, scan_block_size, 0, on.stream, problem.source, layout, workspace, first);
  }
  if constexpr (std::is_same_v<Source, ScoreSource>) limit_classes(on.stream, problem, layout, workspace);
  kit::require(cudaFuncSetAttribute(select_detections<Source>, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                    sizeof(SharedMemory)));
  launch_chained(select_detections<Source>, problem.images, block_size, sizeof(SharedMemory), on.stream, problem,
                 layout, workspace);
}

template void run(kit::Cuda, const Problem<HeadSource>&);
template void run(kit::Cuda, const Problem<ScoreSource>&);

}  // namespace opgraft::nms

#endif
