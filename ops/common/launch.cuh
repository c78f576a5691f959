#pragma once

#include <cstddef>

#include <opgraft/op/device.hpp>

// In a chain of short kernels, the gaps between them count. From Hopper on, each may start while the one before it
// still runs. The first of a chain is launched in the ordinary way, so all of them may read the inputs at once.
namespace opgraft {

inline constexpr int max_grid_height = 65535;

/// Lets the next kernel start, once every block has called this.
__device__ inline void release_next_kernel() {
#if __CUDA_ARCH__ >= 900
  cudaTriggerProgrammaticLaunchCompletion();
#endif
}

/// Returns when the kernel before has ended and its writes are visible. At least one thread of each kernel must call
/// it, or the kernel's own end would say nothing about those before.
__device__ inline void await_previous_kernel() {
#if __CUDA_ARCH__ >= 900
  cudaGridDependencySynchronize();
#endif
}

template <class... Parameters, class... Arguments>
void launch_chained(void (*kernel)(Parameters...), dim3 grid, dim3 block, std::size_t shared_bytes, cudaStream_t stream,
                    const Arguments&... arguments) {
  // Code built for an older GPU does not wait, whatever it runs on. Graphs capture the overlap from CUDA 12.3.
  cudaFuncAttributes built{};
  kit::require(cudaFuncGetAttributes(&built, kernel));
  const bool overlaps = built.ptxVersion >= 90 && CUDART_VERSION >= 12030;

  cudaLaunchAttribute overlap{};
  overlap.id = cudaLaunchAttributeProgrammaticStreamSerialization;
  overlap.val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t config{grid, block, shared_bytes, stream, &overlap, overlaps ? 1U : 0U};
  kit::require(cudaLaunchKernelEx(&config, kernel, arguments...));
}

}  // namespace opgraft
