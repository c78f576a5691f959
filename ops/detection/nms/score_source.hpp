#pragma once

#include <cstdint>

#include "key.hpp"
#include "results.hpp"
#include "values.hpp"

namespace opgraft::nms {

/// Candidates from scores [B,N,C] and boxes [B,N,1 or C,4], as the classic NMS plugins take them.
struct ScoreSource {
  const void* scores = nullptr;
  const void* boxes = nullptr;
  const void* anchors = nullptr;  ///< [1 or B,N,4], or null.
  bool is_half = false;
  int rows = 0;
  int classes = 0;
  float threshold = 0;
  int background = -1;
  bool multi_label = true;
  bool ties_by_class = false;  ///< Equal scores go by class, then row, rather than by row, then class.
  bool box_per_class = false;
  bool anchors_per_image = false;
  bool centered = false;  ///< Boxes and anchors are centre and size.

  /// A group is `group_size` neighbouring scores, whichever rows they belong to, or a row if only its best class
  /// counts.
  OPGRAFT_HD int groups() const { return multi_label ? (rows * classes + group_size - 1) / group_size : rows; }

  /// Scores of one group: bit i stands for the score at `first` + i.
  struct Members {
    std::uint32_t bits = 0;
    int first = 0;
    Values scores{};
  };

  OPGRAFT_HD Members open(int image, int group) const {
    const Values all = scores_of(image);
    if (multi_label) {
      const int first = group * group_size;
      return {Group(all.from(first), rows * classes - first).above(threshold), first, all};
    }
    const int best = best_class(all.from(group * classes));
    return {best >= 0 ? 1U : 0U, group * classes + best, all};
  }

  OPGRAFT_HD Key key(const Members& members, int bit) const {
    const int at = members.first + bit;
    return key(members.scores[at], at / classes, at % classes);
  }

  /// One score's key, or 0 if it fails.
  OPGRAFT_HD Key key_at(int image, int row, int label) const {
    const float score = scores_of(image)[row * classes + label];
    return score > threshold ? key(score, row, label) : 0;
  }

  OPGRAFT_HD int group_of(Key key) const {
    const int index = index_of(key);
    return (ties_by_class ? index % rows * classes + index / rows : index) / group_size;
  }

  OPGRAFT_HD Candidate candidate(int image, Key key) const {
    const int index = index_of(key);
    const int row = ties_by_class ? index % rows : index / classes;
    const int label = ties_by_class ? index / rows : index % classes;
    const std::int64_t at = std::int64_t{image} * rows + row;
    Box box = read(boxes, box_per_class ? at * classes + label : at);
    if (anchors != nullptr) box = anchored(box, read(anchors, anchors_per_image ? at : row));
    return {centered ? corners(box) : box, row, label};
  }

 private:
  OPGRAFT_HD Values values(const void* tensor, std::int64_t offset) const {
    return Values{tensor, 1, is_half}.shifted(offset);
  }

  OPGRAFT_HD Values scores_of(int image) const { return values(scores, std::int64_t{image} * (rows * classes)); }

  OPGRAFT_HD Key key(float score, int row, int label) const {
    return label == background ? 0 : make_key(score, ties_by_class ? label * rows + row : row * classes + label);
  }

  OPGRAFT_HD int best_class(Values row) const {
    const int skipped = background >= 0 && background < classes ? background : classes;
    Best best{threshold, -1};
    for (int first = 0, end = skipped; first < classes; first = end + 1, end = classes) {
      const Best part = best_above(row.from(first), end - first, best.value);
      if (part.index >= 0) best = {part.value, first + part.index};
    }
    return best.index;
  }

  OPGRAFT_HD Box read(const void* tensor, std::int64_t index) const {
    const Values box = values(tensor, index * 4);
    return {box[0], box[1], box[2], box[3]};
  }

  // EfficientNMS decodes in the tensor's own type.
  OPGRAFT_HD float typed(float x) const { return rounded(x, is_half); }

  OPGRAFT_HD Box anchored(Box offset, Box anchor) const {
    if (centered) {
      return {typed(typed(offset.x1 * anchor.x2) + anchor.x1), typed(typed(offset.y1 * anchor.y2) + anchor.y1),
              typed(anchor.x2 * typed(exponential(offset.x2))), typed(anchor.y2 * typed(exponential(offset.y2)))};
    }
    const Box base = ordered(anchor);
    return {typed(base.x1 + offset.x1), typed(base.y1 + offset.y1), typed(base.x2 + offset.x2),
            typed(base.y2 + offset.y2)};
  }

  OPGRAFT_HD Box corners(Box center_size) const {
    const auto [x, y, width, height] = center_size;
    const float dx = typed(width / 2);
    const float dy = typed(height / 2);
    return {typed(x - dx), typed(y - dy), typed(x + dx), typed(y + dy)};
  }
};

}  // namespace opgraft::nms
