#pragma once

#include <filesystem>
#include <functional>
#include <vector>

#include "vision/reports/report.hpp"

namespace opgraft::reports {

/// For each listed input, a path in `folder` for what is made of it. `rename` gets the input's path below the folder
/// that it was found in, or a name made from its URL. A name that is taken is numbered.
std::vector<std::filesystem::path> output_names(
    const Inputs& inputs, const std::filesystem::path& folder,
    const std::function<std::filesystem::path(std::filesystem::path name, frames::Kind kind)>& rename);

}  // namespace opgraft::reports
