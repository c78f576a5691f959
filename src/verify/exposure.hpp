// Chooses the inner tensors that another build of the engine makes outputs.
#pragma once

#include "verify/anatomy.hpp"

namespace opgraft::verify {

/// The inputs and outputs of the nodes at which a near-tie can change the result.
NameSet tie_boundaries(const Anatomy& anatomy);

/// The tensors from which `targets` are computed, back to those in `known`. If they are too many or too large for one
/// engine at the shapes of `inputs`, an even sample of them.
NameSet tensors_before(const Anatomy& anatomy, const Strings& targets, const NameSet& known, const Tensors& inputs,
                       const PluginPaths& plugins);

/// The model with these tensors as further outputs.
Model exposing(const Anatomy& anatomy, const NameSet& tensors);

}  // namespace opgraft::verify
