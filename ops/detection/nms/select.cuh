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

/// `patience` is what going class by class would cost, in bands of a short list, or unlimited if no kernel follows to
/// do so. Giving up at that cost takes at most about twice as long as the better choice.
__device__ inline int bands_worth_trying(int patience, const Workspace& workspace) {
  constexpr int keys_as_slow_as_a_band = 32768;  // Each band searches the whole list.
  if (patience == unlimited) return unlimited;
  const int listed = listed_keys(workspace);
  const bool ends_soon = workspace.counts->groups == 0 && listed / (2 * band_capacity) < patience;
  return ends_soon ? unlimited : patience / (1 + listed / keys_as_slow_as_a_band);
}

template <class Source>
__global__ void __launch_bounds__(block_size, 1) select_detections(const __grid_constant__ Problem<Source> problem,
                                                                   WorkspaceLayout layout, void* memory, int patience) {
  const int image = static_cast<int>(blockIdx.x);
  const Workspace workspace = layout.of_image(memory, image);
  if (patience != unlimited) release_next_kernel();
  await_previous_kernel();

  const int most_bands = bands_worth_trying(patience, workspace);
  const bool finished = select_within(most_bands, problem, image, workspace, shared_memory<SelectMemory>());
  if (!finished && thread_id() == 0) workspace.counts->given_up = 1;
}

}  // namespace opgraft::nms
