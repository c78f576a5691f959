#pragma once

#include "nms.hpp"
#include "queue.cuh"
#include "suppressor.cuh"

// One block visits an image's candidates in falling order, and stops as soon as the output is full.
namespace opgraft::nms {

struct SelectMemory {
  Key band[band_capacity];
  BlockScratch block;
  union {
    QueueScratch queue;
    SuppressorScratch suppressor;
  };
};

/// Writes the image's detections, unless that takes more than `most_bands`.
template <class Source>
__device__ bool select_within(int most_bands, const Problem<Source>& problem, int image, const Workspace& workspace,
                              SelectMemory& shared) {
  const Source& source = problem.source;
  const Results& results = problem.results;
  Queue<Source> queue(source, image, workspace, shared.band, shared.queue, shared.block);
  Suppressor suppressor(problem.rules, source.classes, results.capacity, workspace, shared.suppressor, shared.block);
  for (int bands = 0; !queue.empty() && !suppressor.done(); ++bands) {
    if (bands == most_bands) return false;
    const int count = queue.next_band();
    suppressor.admit_band(source, image, shared.band, count, [&](int slot, Key key, const Candidate& candidate) {
      results.write(image, slot, key, candidate);
    });
  }
  for (int slot = suppressor.kept() + thread_id(); slot < results.capacity; slot += block_size) {
    results.pad(image, slot);
  }
  if (thread_id() == 0 && results.counts != nullptr) results.counts[image] = suppressor.kept();
  return true;
}

/// `patience` is what going class by class would cost, in bands, or unlimited if no kernel follows to do so. Giving up
/// after that many costs at most about twice the better choice.
template <class Source>
__global__ void __launch_bounds__(block_size, 1) select_detections(const __grid_constant__ Problem<Source> problem,
                                                                   WorkspaceLayout layout, void* memory, int patience) {
  const int image = static_cast<int>(blockIdx.x);
  const Workspace workspace = layout.of_image(memory, image);
  if (patience != unlimited) release_next_kernel();
  await_previous_kernel();

  int most_bands = unlimited;
  if (patience != unlimited) {
    if (workspace.counts->candidates / (2 * band_capacity) >= patience) most_bands = patience;
    if (workspace.counts->groups != 0) most_bands = 0;  // Even one band of so long a list is slow.
  }
  const bool finished = select_within(most_bands, problem, image, workspace, shared_memory<SelectMemory>());
  if (!finished && thread_id() == 0) workspace.counts->given_up = 1;
}

}  // namespace opgraft::nms
