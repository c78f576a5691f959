#pragma once

#include "vision/layouts/heads.hpp"

namespace opgraft::conversion {

/// The number of classes of a model whose outputs hold only class numbers. Refuses one that does not show it.
/// `labels` is the output that has them, and `of_heads` what its heads suggest, or 0.
std::int64_t count_labels(Export& original, const Tail& tail, const std::string& labels, std::int64_t of_heads);

/// What a tail's heads suggest, whatever their coding, or 0.
std::int64_t classes_of_heads(const Tail& tail);

}  // namespace opgraft::conversion
