#pragma once

#include "../nms/score_inputs.hpp"

namespace opgraft::ops {

/// The selection that BatchedNMS and its derivatives share: the best `top_k` of each class, with ties by class.
inline void select_per_class(nms::Problem<nms::ScoreSource>& problem, float score_threshold, int background,
                             int top_k) {
  nms::ScoreSource& source = problem.source;
  source.threshold = score_threshold;
  source.background = background;
  source.ties_by_class = true;
  const bool has_background = background >= 0 && background < source.classes;
  if (top_k > 0 && top_k < source.rows)
    problem.rules.limit_each_class(top_k, source.classes - (has_background ? 1 : 0));
}

}  // namespace opgraft::ops
