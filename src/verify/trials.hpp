// The shapes at which an engine is compared.
#pragma once

#include <span>
#include <vector>

#include "opgraft/compare.hpp"
#include "verify/seeding.hpp"

namespace opgraft::verify {

/// The shapes of the given inputs, and those of the others that follow from them by their dimensions' names.
Profile exact_profile(std::span<const ValueInfo> inputs, const Tensors& given);

/// Each profile's optimum and smallest shapes; or, if any inputs are given, their shapes alone. A profile has a range
/// for each dynamic input. The inputs in `values` decide shapes, and take their optimum and smallest values in step.
std::vector<Trial> plan_trials(std::span<const ValueInfo> inputs, std::span<const Profile> profiles,
                               const ValueRanges& values, const CompareOptions& options);

}  // namespace opgraft::verify
