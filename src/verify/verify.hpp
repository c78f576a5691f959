// Decides whether a candidate computes a model rightly. It knows nothing of TensorRT, so tests give it other
// candidates.
#pragma once

#include <functional>
#include <span>

#include "opgraft/compare.hpp"
#include "verify/reference.hpp"
#include "verify/seeding.hpp"

namespace opgraft::verify {

struct Candidate {
  Runnable run;
  /// Makes another in the same way, from the model with more outputs. This may take minutes, or fail.
  std::function<Runnable(const Model&)> rebuild;
  /// False if `run` came from elsewhere, so that a fault of a rebuilt one need not be its own.
  bool is_reproducible = true;
};

/// `options` give the precision and the plugins. An Error only if the candidate cannot run what the reference can.
ComparisonReport verify(const Model& model, const Candidate& candidate, std::span<const Trial> trials,
                        const BuildOptions& options);

}  // namespace opgraft::verify
