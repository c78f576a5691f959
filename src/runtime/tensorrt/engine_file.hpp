// The files that hold plans.
#pragma once

#include "base/output.hpp"

namespace opgraft::trt {

/// What an engine may replace.
OutputKind engine_files();

}  // namespace opgraft::trt
