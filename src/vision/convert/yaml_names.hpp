#pragma once

#include <string_view>

#include "opgraft/graph.hpp"

namespace opgraft::conversion {

/// The class names in YAML or JSON: a list, or a map from each class's number, under `names` or at the top.
Strings parse_yaml_names(std::string_view text);

}  // namespace opgraft::conversion
