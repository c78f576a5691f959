#pragma once

#include "warp.cuh"

namespace opgraft::ops {

/// The sum of the values of the block's earlier threads. A barrier must separate two calls.
template <class Number>
__device__ Number sum_before(Number value) {
  __shared__ Number warp_sums[warp_lanes];
  Number sum = value;
  for (int distance = 1; distance < warp_lanes; distance *= 2) {
    const Number earlier = __shfl_up_sync(whole_warp, sum, distance);
    if (lane_index() >= distance) sum += earlier;
  }
  if (lane_index() == warp_lanes - 1) warp_sums[warp_index()] = sum;
  __syncthreads();
#pragma unroll 1
  for (int warp = 0; warp < warp_index(); ++warp) sum += warp_sums[warp];
  return sum - value;
}

}  // namespace opgraft::ops
