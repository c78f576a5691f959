// Thresholds for one run. TensorRT has no optional inputs, and an engine that took them as a tensor would make every
// client bind one. So they travel beside the run: hosts call an operator on the thread that runs the model.
#pragma once

#include <cstdint>

namespace opgraft::ops {

/// A negative one leaves the operator's attribute in force.
struct ThresholdPair {
  float score = -1;
  float iou = -1;

  bool operator==(const ThresholdPair&) const = default;
};

struct CallThresholds {
  /// In host memory, one for each image. The last also serves any further images.
  const ThresholdPair* pairs = nullptr;
  std::int32_t count = 0;
  /// An operator sets each that it honours.
  bool took_score = false;
  bool took_iou = false;
};

/// The library's `opgraft_set_thresholds`. They hold for this thread's runs, until it is called again or with null.
using SetThresholds = void (*)(CallThresholds* thresholds);

/// This thread's, or null. For the operators.
CallThresholds* call_thresholds();

}  // namespace opgraft::ops
