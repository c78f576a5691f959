#pragma once

#include <optional>

#include "vision/convert/settings.hpp"

namespace opgraft::conversion {

/// For a model whose boxes are final. What follows it can only drop boxes, so where it has NonMaxSuppression inside,
/// the options are applied there; what they leave unsaid, `settings` takes from there. Returns the IoU in force.
std::optional<float> adjust_own_nms(Model& model, const ConvertOptions& options, Settings& settings);

}  // namespace opgraft::conversion
