// DeformablePool on the CPU: a task for each RoI, which places its samples once for all the channels.
#pragma once

#include <vector>

#include "sampling.hpp"

namespace opgraft::ops::deformable_pool {

inline std::vector<Tap> taps_inside(const Samples& samples, int extent) {
  std::vector<Tap> taps;
  for (int index = samples.first; index < samples.last; ++index) {
    if (const Tap tap = samples.tap(index, extent); tap.inside) taps.push_back(tap);
  }
  return taps;
}

template <class T>
void pool_roi(const Problem<T>& problem, int roi) {
  struct Placed {
    int image;
    float weight;
    std::vector<Tap> ys;
    std::vector<Tap> xs;
  };
  const int first_bin = roi * problem.bins_per_roi();
  std::vector<Placed> bins;
  for (int cell = 0; cell < problem.bins_per_roi(); ++cell) {
    const Bin bin = problem.bin(first_bin + cell);
    bins.push_back({bin.image, bin.weight(), taps_inside(bin.y, problem.height), taps_inside(bin.x, problem.width)});
  }

  for (int channel = 0; channel < problem.channels; ++channel) {
    T* output = &problem.output(first_bin, channel);
    for (const Placed& bin : bins) {
      float sum = 0;
      for (const Tap y : bin.ys) {
        for (const Tap x : bin.xs) sum += problem.interpolate(problem.plane(bin.image, channel), y, x);
      }
      *output++ = sum * bin.weight;
    }
  }
}

}  // namespace opgraft::ops::deformable_pool
