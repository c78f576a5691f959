#pragma once

#include <optional>

#include "vision/convert/settings.hpp"

namespace opgraft::conversion {

/// For a model whose boxes are final. What follows it can only drop boxes, so where it has an NMS inside,
/// the options are applied there; what they leave unsaid, `settings` takes from there. Returns the IoU in force.
std::optional<float> adjust_own_nms(Model& model, const ConvertOptions& options, Settings& settings);

/// How often it spells out the NMS of oriented boxes, which is once for each image that it takes.
int count_fast_nms(Model& model);

}  // namespace opgraft::conversion
