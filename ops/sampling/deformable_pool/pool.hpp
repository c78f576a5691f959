// Averages each bin of each RoI, for float and Half features.
#pragma once

#include "sampling.hpp"

namespace opgraft::ops::deformable_pool {

template <class T>
Problem<T> pose(const Settings& settings, kit::In<T, 4> features, Rois rois, const T* offsets, kit::Out<T, 4> pooled) {
  // Up to these, every index is exact as a float or an int.
  const auto extent = [&](int axis) {
    kit::require(features.dim(axis) <= 1 << 24, "each extent of the features must be at most 2^24");
    return static_cast<int>(features.dim(axis));
  };
  const std::int64_t bins = pooled.dim(0) * settings.rows * settings.columns;
  kit::require(bins <= 1 << 30, "there must be at most 2^30 bins, not ", bins);
  return {settings,  features.data(), rois,      offsets,   pooled.data(),
          extent(0), extent(1),       extent(2), extent(3), static_cast<int>(bins)};
}

template <class T>
void pool(const kit::Cpu& on, const Problem<T>& problem);

template <class T>
void pool(const kit::Cuda& on, const Problem<T>& problem);

/// What the CUDA `pool` takes.
std::size_t pool_workspace(const kit::Shape<4>& features);

}  // namespace opgraft::ops::deformable_pool
