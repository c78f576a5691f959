#include "vision/detector/run_thresholds.hpp"

#include "base/fail.hpp"
#include "opgraft/operator_library.hpp"

namespace opgraft::detector {

void check_thresholds(const ImageThresholds& thresholds) {
  for (const auto& [name, value] : {std::pair("score", thresholds.score), std::pair("IoU", thresholds.iou)}) {
    if (value && !(*value >= 0 && *value <= 1)) fail("an image's {} must be from 0 to 1, not {}", name, *value);
  }
}

RunThresholds changes_from(const std::optional<Thresholds>& own, std::span<const ImageThresholds> images) {
  RunThresholds changes;
  for (const auto& [score, iou] : images) {
    ops::ThresholdPair& pair = changes.emplace_back();
    if (score && (!own || score != own->score)) pair.score = *score;
    if (iou && (!own || (own->iou && iou != own->iou))) pair.iou = *iou;
  }
  while (changes.size() > 1 && changes.back() == changes[changes.size() - 2]) changes.pop_back();
  if (changes.size() == 1 && changes.front() == ops::ThresholdPair()) changes.clear();
  return changes;
}

void require_honoured(const RunThresholds& changes, const std::optional<Thresholds>& own,
                      const ops::CallThresholds& taken) {
  if (!taken.took_score) {
    fail(
        "this model's thresholds are built in: only one that ends in this opgraft's Detect takes others as it runs, so "
        "convert the original with --nms fused");
  }
  if (taken.took_iou || !own || !own->iou) return;
  for (const auto [score, iou] : changes) {
    if (iou < 0 && (score < 0 || score >= own->score)) continue;
    fail(
        "this model has an NMS of its own, with a score of {} and an IoU of {}, so a run can only raise the score: "
        "convert it with others, or export it without NMS",
        own->score, *own->iou);
  }
}

ThresholdScope::ThresholdScope(const RunThresholds& thresholds)
    : call_{thresholds.data(), static_cast<std::int32_t>(thresholds.size())} {
  if (thresholds.empty()) return;
  set_ = reinterpret_cast<ops::SetThresholds>(OperatorLibrary::builtin().symbol("opgraft_set_thresholds"));
  if (set_ != nullptr) set_(&call_);
}

ThresholdScope::~ThresholdScope() {
  if (set_ != nullptr) set_(nullptr);
}

}  // namespace opgraft::detector
