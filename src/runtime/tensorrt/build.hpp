#pragma once

#include <cstddef>
#include <vector>

#include "opgraft/error.hpp"
#include "runtime/tensorrt/prepare.hpp"

namespace opgraft::trt {

/// TensorRT's compiler of fused nodes found no kernel for one of them.
struct NoFusedKernel : Error {
  using Error::Error;
};

/// Gives TensorRT the model as it is. The precisions are those of `prepared`, whatever `options.fp16` says.
std::vector<std::byte> build_plan(const PreparedModel& prepared, const BuildOptions& options);

}  // namespace opgraft::trt
