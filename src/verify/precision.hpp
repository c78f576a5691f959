// How much a right engine may round.
#pragma once

#include <cstdint>
#include <string>

#include "opgraft/engine.hpp"
#include "opgraft/graph.hpp"

namespace opgraft::verify {

/// The coarsest arithmetic in an engine, from fine to coarse. float32 includes TF32 products.
enum class Precision : std::uint8_t { float32, float16, int8, bfloat16 };

std::string name_of(Precision precision);

/// From the options, and from the types and operators in the model.
Precision precision_of(Model model, const BuildOptions& options);

/// The relative error that is allowed in any value, however well conditioned: a few roundings.
double relative_slack(Precision precision);

/// The absolute error that is allowed in any value. Half precision is subnormal there.
inline constexpr double absolute_slack = 1e-6;

}  // namespace opgraft::verify
