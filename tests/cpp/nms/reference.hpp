#pragma once

#include <algorithm>
#include <array>
#include <functional>
#include <vector>

// NMS as the textbook has it. It shares no code with the operators.
namespace opgraft::test {

using Corners = std::array<float, 4>;

struct Found {
  Corners box{};
  float score = 0;
  int label = -1;
  int row = -1;
};
using FoundList = std::vector<Found>;

/// Ties keep the order they came in.
inline void sort_by_score(FoundList& list) {
  std::ranges::stable_sort(list, [](const Found& a, const Found& b) { return a.score > b.score; });
}

inline FoundList first(FoundList list, std::size_t count) {
  list.resize(std::min(list.size(), count));
  return list;
}

inline FoundList greedy(const FoundList& sorted, std::size_t limit,
                        const std::function<bool(const Found&, const Found&)>& suppresses) {
  FoundList kept;
  for (const Found& next : sorted) {
    if (kept.size() == limit) break;
    if (std::ranges::none_of(kept, [&](const Found& earlier) { return suppresses(earlier, next); }))
      kept.push_back(next);
  }
  return kept;
}

inline Corners upright(const Corners& box) {
  return {std::min(box[0], box[2]), std::min(box[1], box[3]), std::max(box[0], box[2]), std::max(box[1], box[3])};
}

inline float plain_iou(const Corners& a, const Corners& b) {
  const float width = std::min(a[2], b[2]) - std::max(a[0], b[0]);
  const float height = std::min(a[3], b[3]) - std::max(a[1], b[1]);
  if (width <= 0 || height <= 0) return 0;
  return width * height / ((a[2] - a[0]) * (a[3] - a[1]) + (b[2] - b[0]) * (b[3] - b[1]) - width * height);
}

/// A batch of detections as padded, flat outputs.
struct Expected {
  std::vector<float> counts, boxes, scores, labels, rows;

  void add_image(FoundList found, std::size_t capacity, int padding) {
    counts.push_back(static_cast<float>(found.size()));
    found.resize(capacity, {.label = padding, .row = padding});
    for (const Found& detection : found) {
      boxes.insert(boxes.end(), detection.box.begin(), detection.box.end());
      scores.push_back(detection.score);
      labels.push_back(static_cast<float>(detection.label));
      rows.push_back(static_cast<float>(detection.row));
    }
  }
};

}  // namespace opgraft::test
