#pragma once

#include <optional>

#include "lower/site.hpp"

namespace opgraft::lowering {

/// The result of a node whose inputs are all constants, for what shape inference does not follow: tensors of several
/// axes, and of any type. Only with `weights` does it compute large ones.
std::optional<Constant> fold(const Site& at, bool weights);

}  // namespace opgraft::lowering
