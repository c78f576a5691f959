// Without nvcc this file is compiled as C++, to nothing.
#ifdef __CUDACC__

#include "by_class.cuh"
#include "nms.hpp"
#include "select.cuh"

namespace opgraft::nms {
namespace {

template <class Memory, class Kernel, class... Arguments>
void launch_blocks(Kernel kernel, dim3 grid, cudaStream_t stream, const Arguments&... arguments) {
  kit::require(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, sizeof(Memory)));
  launch_chained(kernel, grid, block_size, sizeof(Memory), stream, arguments...);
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
  for (int first = 0; first < problem.images && groups > 0; first += max_grid_height) {
    const dim3 grid((groups + scan_block_size - 1) / scan_block_size,
                    std::min(problem.images - first, max_grid_height));
    launch_chained(scan_groups<Source>, grid, scan_block_size, 0, on.stream, problem.source, layout, workspace, first);
  }

  const auto select = [&](int patience) {
    launch_blocks<SelectMemory>(select_detections<Source>, problem.images, on.stream, problem, layout, workspace,
                                patience);
  };
  if constexpr (std::is_same_v<Source, ScoreSource>) {
    if (const std::optional<ByClassPlan> plan = plan_by_class(problem, layout)) {
      select(plan->cost);
      launch_blocks<ByClassMemory>(select_by_class, dim3(problem.images, plan->blocks), on.stream, problem, *plan,
                                   layout, workspace);
      return;
    }
  }
  select(unlimited);
}

template void run(kit::Cuda, const Problem<HeadSource>&);
template void run(kit::Cuda, const Problem<ScoreSource>&);

}  // namespace opgraft::nms

#endif
