#pragma once

#include <cstdint>

struct CUstream_st;

#ifdef __CUDACC__
#define FAULTY_ANYWHERE __host__ __device__
#else
#define FAULTY_ANYWHERE
#endif

namespace faulty {

struct Kernel {
  const float* x;
  float* y;
  std::int32_t* above_half;
  std::int32_t* counter;
  std::int64_t count;
  float gain;
  float shift;
  bool clears_counter;
  bool bounds_index;

  FAULTY_ANYWHERE void operator()() const {
    if (clears_counter) *counter = 0;
    for (std::int64_t i = 0; i < count; ++i) {
      const bool inside = x[i] >= 0 && x[i] < static_cast<float>(count);
      y[i] = gain * x[i] + shift + x[inside || !bounds_index ? static_cast<std::int32_t>(x[i]) : 0];
      *counter += x[i] > 0.5F ? 1 : 0;
    }
    *above_half = *counter;
  }
};

/// These need a build with CUDA.
int launch(const Kernel& kernel, CUstream_st* stream, bool wait);
void leak_device_memory();

}  // namespace faulty
