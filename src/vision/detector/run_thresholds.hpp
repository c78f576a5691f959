// Thresholds that replace a model's own for one run.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "../../../ops/detection/detect/call_thresholds.hpp"
#include "opgraft/detector.hpp"

namespace opgraft::detector {

/// As ops::CallThresholds lists them; empty if the model's own serve every image.
using RunThresholds = std::vector<ops::ThresholdPair>;

/// Refuses values that are no fractions.
void check_thresholds(const ImageThresholds& thresholds);

/// What differs from the model's `own`, for each image. An IoU is nothing to a model without NMS.
RunThresholds changes_from(const std::optional<Thresholds>& own, std::span<const ImageThresholds> images);

/// Refuses changes that would have no effect, given what a run has `taken`.
void require_honoured(const RunThresholds& changes, const std::optional<Thresholds>& own,
                      const ops::CallThresholds& taken);

/// While it lives, this thread's runs have these thresholds.
class ThresholdScope {
 public:
  explicit ThresholdScope(const RunThresholds& thresholds);
  ~ThresholdScope();
  ThresholdScope(const ThresholdScope&) = delete;
  ThresholdScope& operator=(const ThresholdScope&) = delete;

  const ops::CallThresholds& taken() const { return call_; }

 private:
  ops::CallThresholds call_;
  ops::SetThresholds set_ = nullptr;
};

}  // namespace opgraft::detector
