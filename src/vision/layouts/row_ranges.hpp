// What the values in decoded rows show of their columns.
#pragma once

#include "vision/layouts/binding.hpp"
#include "vision/layouts/export.hpp"

namespace opgraft::conversion {

/// The largest magnitude in the first `used` of every `period` columns.
float largest_in(const RowValues& values, const Columns& columns, int used = 1, int period = 1);

/// Whether the column for objectness is the best class score again, as when YOLOv8 is put in YOLOv5's shape.
bool repeats_best_score(const RowValues& values, const Binding& binding);

/// Those that end after they start, if they are taken for corners.
std::int64_t count_ordered_boxes(const RowValues& values, const Binding& binding);

/// Whether nearly all boxes end after they start, while many would stick out of the picture as a centre and a size.
bool can_only_be_corners(const RowValues& values, const Binding& binding, const std::array<float, 2>& picture);

/// Whether each keypoint's first number follows its box's y, and the second its x.
bool points_have_y_first(const RowValues& values, const Columns& points, int point_size, const Columns& x,
                         const Columns& y);

/// Whether RT-DETR's `orig_target_sizes`, if the model takes it, stretches the columns that are taken for x by its
/// first number and no others.
bool stretches_with_width(Export& original, const Binding& binding);

}  // namespace opgraft::conversion
