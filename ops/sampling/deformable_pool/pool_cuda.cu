// DeformablePool on the GPU: from the features as they are when there are few bins, and otherwise from slabs.
#ifdef __CUDACC__
#include "pool.hpp"
#include "pool_slabs.cuh"

namespace opgraft::ops::deformable_pool {

/// A thread for each output.
template <class T>
void pool_directly(const kit::Cuda& on, const Problem<T>& problem) {
  on.each(std::int64_t{problem.bin_count} * problem.channels, [=] __device__(std::int64_t index) {
    const int bin = static_cast<int>(index % problem.bin_count);
    const int channel = static_cast<int>(index / problem.bin_count);
    const int image = problem.image_of(bin);
    const Samples ys = problem.samples(bin, y_axis);
    const Samples xs = problem.samples(bin, x_axis);
    float sum = 0;
    for (int i = ys.first; i < ys.last; ++i) {
      const Tap y = ys.tap(i, problem.height);
      for (int j = xs.first; y.inside && j < xs.last; ++j) {
        const Tap x = xs.tap(j, problem.width);
        if (x.inside) sum += problem.interpolate(problem.plane(image, channel), y, x);
      }
    }
    problem.output(bin, channel) = sum / fmaxf(static_cast<float>(ys.count) * static_cast<float>(xs.count), 1);
  });
}

template <class T>
void pool(const kit::Cuda& on, const Problem<T>& problem) {
  // Rearranging a pixel costs about an eighth of what it saves on a bin, and slabs cost more launches.
  const std::int64_t pixels = problem.images * problem.plane_size();
  const bool pays = problem.bin_count >= std::max<std::int64_t>(pixels / 8, 1024) && problem.channels >= lanes;
  if (pays && pixels > 0 && pixels <= most_slab_pixels) {
    pool_by_slabs(on, problem);
  } else {
    pool_directly(on, problem);
  }
}

template void pool(const kit::Cuda&, const Problem<float>&);
template void pool(const kit::Cuda&, const Problem<kit::Half>&);

std::size_t pool_workspace(const kit::Shape<4>& features) {
  return slab_workspace((features[0] * features[2] * features[3]).value(), features[1].value());
}

}  // namespace opgraft::ops::deformable_pool
#endif
