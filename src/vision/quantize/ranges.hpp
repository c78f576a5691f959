// Calibration: the scale of each quantised tensor.
#pragma once

#include "vision/quantize/photos.hpp"
#include "vision/quantize/placement.hpp"

namespace opgraft::quantization {

/// The largest magnitude of an INT8 value that has both signs.
inline constexpr float largest_level = 127;

/// By tensor.
using Scales = std::map<std::string, float>;

/// For each group, the scale whose rounding and clipping together give the least error on the photos.
Scales calibrate(const Model& model, const Placement& placement, PhotoRuns& runs);

/// One scale for each output channel, which its largest weight just fills.
Floats weight_scales(const Constant& weights);

}  // namespace opgraft::quantization
