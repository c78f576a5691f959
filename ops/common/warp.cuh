#pragma once

namespace opgraft::ops {

inline constexpr int warp_lanes = 32;
inline constexpr unsigned whole_warp = 0xFFFFFFFFU;

__device__ inline int thread_index() { return static_cast<int>(threadIdx.x); }
__device__ inline int block_index() { return static_cast<int>(blockIdx.x); }
__device__ inline int lane_index() { return static_cast<int>(threadIdx.x % warp_lanes); }
__device__ inline int warp_index() { return static_cast<int>(threadIdx.x / warp_lanes); }

}  // namespace opgraft::ops
