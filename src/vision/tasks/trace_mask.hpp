#pragma once

#include <span>

#include "opgraft/detection.hpp"
#include "vision/detector/preprocessor.hpp"

namespace opgraft::tasks {

/// A detection's logits: a window on the grid of the prototypes, row after row.
struct MaskWindow {
  int left = 0;
  int top = 0;
  int width = 0;
  int height = 0;
  std::span<const float> logits;
};

/// The picture's pixels within `box` at which the logits, enlarged bilinearly, are above 0. `from_cells` takes the
/// grid's coordinates to the picture's. It works on single pixels only along the outline.
Mask trace_mask(const MaskWindow& window, const detector::PictureMap& from_cells, const Box& box);

}  // namespace opgraft::tasks
