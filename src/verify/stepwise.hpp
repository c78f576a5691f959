// Judges each tensor that an engine shows by running the reference from the engine's own values of those before it.
// Neither an amplified rounding error nor a near-tie then reaches past the next such tensor.
#pragma once

#include <optional>
#include <string>

#include "verify/anatomy.hpp"
#include "verify/envelope.hpp"

namespace opgraft::verify {

struct Fault {
  std::string tensor;
  Misfit misfit;
};

/// The first of `shown` that does not follow from `inputs` and the others. An Error if the reference cannot tell.
std::optional<Fault> first_fault(const Anatomy& anatomy, const Tensors& inputs, const Tensors& shown,
                                 const Terms& terms, const PluginPaths& plugins);

}  // namespace opgraft::verify
