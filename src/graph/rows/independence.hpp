// Whether the items of a batch can affect each other.
#pragma once

#include <string>

#include "opgraft/graph.hpp"

namespace opgraft::rows {

/// Empty if the graph shows that inputs joined along their first axis give each output's rows exactly as they would
/// alone, whatever their sizes and values. Otherwise it names the first node of which that cannot be shown.
std::string why_not_independent(Model model, const PluginPaths& plugins = {});

}  // namespace opgraft::rows
