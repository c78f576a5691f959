#pragma once

#include "opgraft/graph.hpp"

namespace opgraft::graph {

/// Attention hides a score from its Softmax by adding or putting in a number such as -3.4e38, which would keep all the
/// scores in float32. Putting in the least number of half precision does the same.
void soften_masks(Model& model);

}  // namespace opgraft::graph
