#include "kernel.hpp"

namespace faulty {

__global__ void run(Kernel kernel) { kernel(); }

int launch(const Kernel& kernel, CUstream_st* stream, bool wait) {
  run<<<1, 1, 0, stream>>>(kernel);
  return wait ? cudaStreamSynchronize(stream) : cudaGetLastError();
}

void leak_device_memory() {
  void* memory = nullptr;
  cudaMalloc(&memory, 256);
}

}  // namespace faulty
