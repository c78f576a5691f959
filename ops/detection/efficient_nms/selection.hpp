#pragma once

#include "../nms/score_inputs.hpp"

namespace opgraft::ops {

inline constexpr int efficient_nms_cap = 5000;

/// The selection that EfficientNMS and its derivatives share: both thresholds are inclusive, and the arithmetic is in
/// the tensors' own type. A `max_candidates` of 0 is no cap.
inline void select_efficiently(nms::Problem<nms::ScoreSource>& problem, float score_threshold, float iou_threshold,
                               int max_candidates) {
  const bool is_half = problem.source.is_half;
  problem.source.threshold = nms::just_below(nms::rounded(score_threshold, is_half));
  problem.rules.overlap = {.threshold = nms::just_below(iou_threshold), .order_ends = true, .half_sides = is_half};
  if (max_candidates > 0) problem.rules.max_candidates = max_candidates;
}

inline void warn_if_capped(int max_output_boxes, int max_candidates) {
  if (max_candidates == 0 || max_output_boxes <= max_candidates) return;
  kit::warn("only the best ", max_candidates, " candidates are considered, so ", max_output_boxes,
            " outputs are never filled; set max_candidates=0 to consider all");
}

}  // namespace opgraft::ops
