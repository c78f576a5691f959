#pragma once

#include "opgraft/graph.hpp"

namespace opgraft::conversion {

/// Replaces the DetectionOutput that ends an SSD from Caffe or OpenVINO by EfficientNMS, which decodes priors alike.
/// The model then has that plugin's outputs. Any other model is left as it is.
void replace_detection_output(Model& model);

}  // namespace opgraft::conversion
