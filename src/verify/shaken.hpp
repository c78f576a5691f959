// The reference with an engine's rounding errors: how far its outputs move is how far a right engine's may.
#pragma once

#include <optional>
#include <random>

#include "verify/anatomy.hpp"
#include "verify/precision.hpp"
#include "verify/reference.hpp"

namespace opgraft::verify {

class ShakenModel {
 public:
  /// Computes only `outputs`.
  ShakenModel(const Anatomy& anatomy, const Strings& outputs, Precision precision, const PluginPaths& plugins);

  /// Each call rounds in another way, `loudness` times as coarsely. Nothing if that makes the model fail, as an index
  /// does that steps out of range.
  std::optional<Tensors> run(Tensors inputs, float loudness);

 private:
  Precision precision_;
  std::string scale_input_;
  /// Inputs whose equal elements must be pulled apart, which rounding never does.
  NameSet tied_inputs_;
  Runnable run_;
  std::mt19937_64 random_{1};  // NOLINT(*-msc32-c,*-msc51-cpp,*-random-generator-seed): a verdict must repeat
};

}  // namespace opgraft::verify
