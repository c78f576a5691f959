#pragma once

#include <span>
#include <string>
#include <vector>

#include "opgraft/engine.hpp"
#include "opgraft/graph.hpp"

namespace opgraft::trt {

/// Checks the user's profiles against a model's inputs. In the result, each profile has a range for exactly the inputs
/// whose shape is dynamic; a model without any gets one empty profile, since data-dependent shapes need one.
std::vector<Profile> complete_profiles(std::span<const ValueInfo> inputs, std::vector<Profile> profiles);

/// Checks the user's ranges of values against a model's inputs.
void check_value_ranges(std::span<const ValueInfo> inputs, const ValueRanges& ranges);
/// A range for exactly the inputs that decide a shape, from the options' ranges or else their samples.
ValueRanges complete_value_ranges(std::span<const ValueInfo> deciding, const BuildOptions& options);

/// For a shape or for values.
bool is_within(const ShapeRange& range, const Dims& numbers);

/// Such as "1x3x640x640".
std::string spell_shape(const Dims& dims);

}  // namespace opgraft::trt
