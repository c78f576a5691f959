#pragma once

#include <cstddef>
#include <vector>

#include "runtime/tensorrt/prepare.hpp"

namespace opgraft::trt {

/// Gives TensorRT the model as it is. The precisions are those of `prepared`, whatever `options.fp16` says.
std::vector<std::byte> build_plan(const PreparedModel& prepared, const BuildOptions& options);

}  // namespace opgraft::trt
