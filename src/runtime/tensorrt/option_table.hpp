#pragma once

#include "base/options/table.hpp"
#include "opgraft/engine.hpp"

namespace opgraft::trt {

/// A row for each member that the command and Python can set.
const options::Table<BuildOptions>& option_table();

}  // namespace opgraft::trt
