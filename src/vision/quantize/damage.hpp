// What INT8 does to each convolution, measured beside its float form on the same exact input.
#pragma once

#include "vision/quantize/ranges.hpp"

namespace opgraft::quantization {

struct Damage {
  /// Each output channel's mean error, which its bias can take back.
  Floats shift;
  /// The variance of the error that then remains, over that of the result: the mean of all channels.
  double noise = 0;
};

std::map<const Node*, Damage> measure_damage(const Model& model, const Nodes& convolutions, const Scales& scales,
                                             PhotoRuns& runs);

}  // namespace opgraft::quantization
