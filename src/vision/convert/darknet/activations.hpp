#pragma once

#include <string>
#include <string_view>

#include "opgraft/graph.hpp"
#include "vision/convert/darknet/cfg.hpp"

namespace opgraft::darknet {

/// Applies the section's `activation` to the value `x` and returns the result's name.
std::string activate(GraphBuilder& graph, const Section& section, std::string_view fallback, const std::string& x);

}  // namespace opgraft::darknet
