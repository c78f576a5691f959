#pragma once

#include <vector>

#include "opgraft/detection.hpp"

namespace opgraft::reports {

/// One polygon within a pixel of the mask's edge; empty for an empty mask. Separate parts, and holes, are joined to it
/// by cuts of no width.
std::vector<Corner> polygon_of(const Mask& mask);

}  // namespace opgraft::reports
