// Greedy NMS of rotated boxes: each class by itself, and then the best of their survivors.
#pragma once

#include <opgraft/op.hpp>

#include <algorithm>

#include "../../common/reals.hpp"
#include "../nms/results.hpp"
#include "rectangle.hpp"

namespace opgraft::rotated {

using nms::Key;

struct Problem {
  ops::Reals boxes;   ///< [B,N,1 or C,5]
  ops::Reals scores;  ///< [B,N,C]
  nms::Column detections;
  int* labels;
  int images;
  int rows;
  int classes;
  bool box_per_class;
  int background;
  int top_k;  ///< Candidates of each class.
  int capacity;
  float score_threshold;
  float iou_threshold;
  bool clip;

  /// The most survivors of one class that can matter.
  OPGRAFT_HD int slots() const { return std::min(top_k, capacity); }

  /// 0 if it fails. Equal scores go by class, then by row.
  OPGRAFT_HD Key key(int image, int label, int row) const {
    const float score = scores[(((std::int64_t{image} * rows) + row) * classes) + label];
    return score > score_threshold && label != background ? nms::make_key(score, (label * rows) + row) : 0;
  }

  OPGRAFT_HD Rectangle rectangle(int image, Key key) const {
    const std::int64_t at = box_of(image, key);
    return Rectangle::of(boxes[at], boxes[at + 1], boxes[at + 2], boxes[at + 3], boxes[at + 4]);
  }

  /// A key of 0 marks the slot as unused.
  OPGRAFT_HD void write(int image, int slot, Key key) const {
    const std::int64_t at = (std::int64_t{image} * capacity) + slot;
    const std::int64_t box = key == 0 ? 0 : box_of(image, key);
    for (int i = 0; i < 5; ++i) {
      const float value = key == 0 ? 0 : boxes[box + i];
      detections.set(at, i, clip && i < 4 ? ops::clamped(value, 0, 1) : value);
    }
    detections.set(at, 5, key == 0 ? 0 : nms::score_of(key));
    labels[at] = key == 0 ? -1 : nms::index_of(key) / rows;
  }

 private:
  OPGRAFT_HD std::int64_t box_of(int image, Key key) const {
    const int index = nms::index_of(key);
    const std::int64_t row = (std::int64_t{image} * rows) + (index % rows);
    return 5 * (box_per_class ? (row * classes) + (index / rows) : row);
  }
};

void run(const kit::Cpu& on, const Problem& problem);
void run(kit::Cuda on, const Problem& problem);

/// What the CUDA `run` takes.
inline std::size_t cuda_workspace(kit::Dim images, kit::Dim classes, kit::Dim slots) {
  using kit::Workspace;
  const kit::Dim all = images * classes * slots;
  return Workspace::bytes<int>(images) + Workspace::bytes<Key>(all) + Workspace::bytes<Rectangle>(all);
}

}  // namespace opgraft::rotated
