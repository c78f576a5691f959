#pragma once

#include "opgraft/cuda.hpp"

namespace opgraft::cuda {

/// As synchronize(), but it leaves the core to other threads meanwhile, and returns a little later.
void sleep_until_done(StreamHandle stream);

}  // namespace opgraft::cuda
