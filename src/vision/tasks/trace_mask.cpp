#include "vision/tasks/trace_mask.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

namespace opgraft::tasks {
namespace {

/// Where the box's pixels along one axis lie between the window's cells.
struct Samples {
  /// Pixels, from `begin` up to `end`, that all lie between the same two cells.
  struct Gap {
    int before;
    int after;
    int begin;
    int end;
  };

  Samples(float low, float high, const detector::PictureMap::Axis& axis, int first_cell, int cells)
      : first(static_cast<int>(std::ceil(low))) {
    // The border around a fitted picture takes no part, and nor does anything beyond the window.
    const float least = axis.offset / axis.unit;
    const float most = std::max(least, ((axis.offset + axis.placed) / axis.unit) - 1);
    const float step = 1 / axis.scale();
    const auto end = static_cast<int>(std::ceil(high));
    weights.reserve(std::max(end - first, 0));
    for (int pixel = first; pixel < end; ++pixel) {
      const float on_grid = std::clamp(least + ((static_cast<float>(pixel) + 0.5F) * step) - 0.5F, least, most);
      const float at = std::clamp(on_grid - static_cast<float>(first_cell), 0.F, static_cast<float>(cells - 1));
      const auto cell = static_cast<int>(at);
      weights.push_back(at - static_cast<float>(cell));
      if (gaps.empty() || gaps.back().before != cell)
        gaps.push_back({cell, std::min(cell + 1, cells - 1), pixel, pixel});
      ++gaps.back().end;
    }
  }

  int first;
  std::vector<float> weights;  ///< Of the cell after, for each pixel from the first.
  std::vector<Gap> gaps;
};

class RunWriter {
 public:
  RunWriter(int width, int height) : mask_{width, height, {}} {}

  /// Pixels of the object, in the order of the runs.
  void add(int x, int top, int bottom) {
    const std::int64_t start = (std::int64_t{x} * mask_.height) + top;
    if (start != end_ || mask_.runs.empty()) {
      mask_.runs.push_back(start - end_);
      mask_.runs.push_back(0);
    }
    mask_.runs.back() += bottom - top;
    end_ = start + (bottom - top);
  }

  Mask finish() && {
    if (const std::int64_t rest = (std::int64_t{mask_.width} * mask_.height) - end_; rest > 0)
      mask_.runs.push_back(rest);
    return std::move(mask_);
  }

 private:
  Mask mask_;
  std::int64_t end_ = 0;
};

/// Rows of pixels between two columns of cells: all in the object, or between four logits that differ in sign.
struct Patch {
  int begin;
  int end;
  bool is_inside;
  float top_left;
  float top_right;
  float bottom_left;
  float bottom_right;
};

void find_patches(const MaskWindow& window, const Samples::Gap& column, const Samples& rows,
                  std::vector<Patch>& patches) {
  patches.clear();
  for (const Samples::Gap& row : rows.gaps) {
    const float* top = &window.logits[static_cast<std::size_t>(row.before) * window.width];
    const float* bottom = &window.logits[static_cast<std::size_t>(row.after) * window.width];
    const float top_left = top[column.before];
    const float top_right = top[column.after];
    const float bottom_left = bottom[column.before];
    const float bottom_right = bottom[column.after];
    const int inside = int{top_left > 0} + int{top_right > 0} + int{bottom_left > 0} + int{bottom_right > 0};
    if (inside == 4 && !patches.empty() && patches.back().is_inside && patches.back().end == row.begin) {
      patches.back().end = row.end;
    } else if (inside > 0) {
      patches.push_back({row.begin, row.end, inside == 4, top_left, top_right, bottom_left, bottom_right});
    }
  }
}

/// Down one column of a patch the logit is linear, so its sign changes once at most.
void trace_patch(const Patch& patch, int x, float across, const Samples& rows, RunWriter& runs) {
  int begin = patch.begin;
  int end = patch.end;
  if (!patch.is_inside) {
    const float top = patch.top_left + ((patch.top_right - patch.top_left) * across);
    const float bottom = patch.bottom_left + ((patch.bottom_right - patch.bottom_left) * across);
    const auto is_inside = [&](int y) { return top + ((bottom - top) * rows.weights[y - rows.first]) > 0; };
    if (!(top > 0) && !(bottom > 0)) return;
    while (begin < end && !is_inside(begin)) ++begin;
    while (begin < end && !is_inside(end - 1)) --end;
  }
  if (begin < end) runs.add(x, begin, end);
}

}  // namespace

Mask trace_mask(const MaskWindow& window, const detector::PictureMap& from_cells, const Box& box) {
  const auto& [x_axis, y_axis] = from_cells;
  RunWriter runs(static_cast<int>(x_axis.extent), static_cast<int>(y_axis.extent));
  if (window.logits.empty()) return std::move(runs).finish();
  const Samples columns(std::max(box.x1, 0.F), std::min(box.x2, x_axis.extent), x_axis, window.left, window.width);
  const Samples rows(std::max(box.y1, 0.F), std::min(box.y2, y_axis.extent), y_axis, window.top, window.height);
  std::vector<Patch> patches;
  for (const Samples::Gap& column : columns.gaps) {
    find_patches(window, column, rows, patches);
    for (int x = column.begin; x < column.end; ++x) {
      for (const Patch& patch : patches) trace_patch(patch, x, columns.weights[x - columns.first], rows, runs);
    }
  }
  return std::move(runs).finish();
}

}  // namespace opgraft::tasks
