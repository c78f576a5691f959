// Makes up inputs that a model accepts, without knowing what they mean.
#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "verify/anatomy.hpp"
#include "verify/precision.hpp"
#include "verify/reference.hpp"

namespace opgraft::verify {

/// One set of inputs to compare on.
struct Trial {
  Tensors given;
  /// The shapes of the other inputs.
  std::map<std::string, Dims, std::less<>> seeded;
  std::uint64_t seed = 0;
};

struct Sample {
  Tensors inputs;
  Tensors expected;
};

/// Tries ranges of values until the reference runs and stays finite, or else takes the range on which most of it does.
/// If it runs on none, its first Error is thrown.
Sample draw_sample(const Anatomy& anatomy, const Trial& trial, const Runnable& reference, Precision precision);

}  // namespace opgraft::verify
