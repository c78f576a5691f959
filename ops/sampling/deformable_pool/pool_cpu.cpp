// DeformablePool on the CPU: a task for each RoI, which places its samples once for all the channels.
#include <vector>

#include "pool.hpp"

namespace opgraft::ops::deformable_pool {

template <class T>
std::vector<Share> shares_of(const Problem<T>& problem, int bin, Axis axis) {
  const Samples samples = problem.samples(bin, axis);
  std::vector<Share> shares;
  samples.for_each_share(samples.first, samples.last, problem.extent(axis),
                         [&](Share share) { shares.push_back(share); });
  return shares;
}

template <class T>
void pool_roi(const Problem<T>& problem, int roi) {
  struct Footprint {
    std::vector<Share> ys;
    std::vector<Share> xs;
  };
  const int first_bin = roi * problem.bins_per_roi();
  const int image = problem.image_of(first_bin);
  std::vector<Footprint> bins;
  for (int bin = first_bin; bin < first_bin + problem.bins_per_roi(); ++bin) {
    bins.push_back({shares_of(problem, bin, y_axis), shares_of(problem, bin, x_axis)});
  }

  for (int channel = 0; channel < problem.channels; ++channel) {
    T* output = &problem.output(first_bin, channel);
    for (const Footprint& bin : bins) {
      float sum = 0;
      for (const Share y : bin.ys) {
        const T* row = problem.plane(image, channel) + (std::int64_t{y.pixel} * problem.width);
        float row_sum = 0;
        for (const Share x : bin.xs) row_sum += x.weight * static_cast<float>(row[x.pixel]);
        sum += y.weight * row_sum;
      }
      *output++ = sum;
    }
  }
}

template <class T>
void pool(const kit::Cpu& on, const Problem<T>& problem) {
  on.parallel_for(problem.bin_count / problem.bins_per_roi(),
                  [&](std::size_t roi) { pool_roi(problem, static_cast<int>(roi)); });
}

template void pool(const kit::Cpu&, const Problem<float>&);
template void pool(const kit::Cpu&, const Problem<kit::Half>&);

}  // namespace opgraft::ops::deformable_pool
