#pragma once

#include <opgraft/op.hpp>

#include "nms.hpp"

// The boxes and scores that all the classic NMS plugins take.
namespace opgraft::nms {

inline void check_score_inputs(const kit::Shape<>& boxes, const kit::Shape<>& scores) {
  using kit::require;
  require(scores.rank() == 3 || (scores.rank() == 4 && may_equal(scores[3], 1)), "scores are ", scores,
          "; expected [B,N,C] or [B,N,C,1]");
  const bool fits =
      boxes.rank() == 3 || (boxes.rank() == 4 && (may_equal(boxes[2], 1) || may_equal(boxes[2], scores[2])));
  require(fits && may_equal(boxes[0], scores[0]) && may_equal(boxes[1], scores[1]) && may_equal(boxes[-1], 4),
          "boxes are ", boxes, "; expected [B,N,4], [B,N,1,4] or [B,N,C,4] to go with scores ", scores);
  require_indexable(scores[1] * scores[2]);
}

inline std::size_t cuda_workspace(const kit::Shape<>& scores, bool multi_label, int capacity) {
  const ScoreSource source{.rows = static_cast<int>(scores[1].value()),
                           .classes = static_cast<int>(scores[2].value()),
                           .multi_label = multi_label};
  return cuda_workspace(scores[0], source, capacity);
}

/// A problem with its inputs set, and defaults for the rest.
template <class T, int BoxRank, int ScoreRank>
Problem<ScoreSource> score_problem(const kit::View<const T, BoxRank>& boxes,
                                   const kit::View<const T, ScoreRank>& scores) {
  return {.images = static_cast<int>(scores.dim(0)),
          .source = {.scores = scores.data(),
                     .boxes = boxes.data(),
                     .is_half = std::is_same_v<T, kit::Half>,
                     .rows = static_cast<int>(scores.dim(1)),
                     .classes = static_cast<int>(scores.dim(2)),
                     .box_per_class = boxes.rank() == 4 && boxes.dim(2) > 1}};
}

}  // namespace opgraft::nms
