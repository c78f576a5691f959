#include "vision/layouts/row_ranges.hpp"

#include <algorithm>
#include <cmath>

namespace opgraft::conversion {

float largest_in(const RowValues& values, const Columns& columns, int used, int period) {
  float largest = 0;
  for (std::int64_t row = 0; row < values.rows(); ++row) {
    for (std::int64_t column = 0; column < columns.count; ++column) {
      if (column % period < used) largest = std::fmax(largest, std::abs(values.at(row, columns, column)));
    }
  }
  return largest;
}

bool repeats_best_score(const RowValues& values, const Binding& binding) {
  const Columns* objectness = binding.find("objectness");
  const Columns* classes = binding.find("classes");
  if (objectness == nullptr || classes == nullptr) return false;
  bool varies = false;
  for (std::int64_t row = 0; row < values.rows(); ++row) {
    float best = 0;
    for (std::int64_t column = 0; column < classes->count; ++column)
      best = std::max(best, values.at(row, *classes, column));
    if (best != values.at(row, *objectness)) return false;
    varies |= best != values.at(0, *objectness);
  }
  return varies;
}

std::int64_t count_ordered_boxes(const RowValues& values, const Binding& binding) {
  const std::array<Columns, 4> box = binding.box();
  std::int64_t ordered = 0;
  for (std::int64_t row = 0; row < values.rows(); ++row) {
    const auto at = [&](int i) { return values.at(row, box.at(i)); };
    ordered += at(2) >= at(0) && at(3) >= at(1) ? 1 : 0;
  }
  return ordered;
}

bool can_only_be_corners(const RowValues& values, const Binding& binding, const std::array<float, 2>& picture) {
  constexpr float margin = 0.1F;
  const std::array<Columns, 4> box = binding.box();
  std::int64_t outside = 0;
  for (std::int64_t row = 0; row < values.rows(); ++row) {
    const auto at = [&](int i) { return values.at(row, box.at(i)) / picture.at(i % 2); };
    const auto sticks_out = [&](int i) { return std::abs(at(i) - 0.5F) + (at(i + 2) / 2) > 0.5F + margin; };
    outside += sticks_out(0) || sticks_out(1) ? 1 : 0;
  }
  return count_ordered_boxes(values, binding) * 50 >= values.rows() * 49 && outside * 4 > values.rows();
}

bool points_have_y_first(const RowValues& values, const Columns& points, int point_size, const Columns& x,
                         const Columns& y) {
  // From one row to another, points move right or down as their box does, unless they are crossed.
  double straight = 0;
  double crossed = 0;
  for (std::int64_t row = 1; row < values.rows(); ++row) {
    const auto step = [&](const Columns& columns, std::int64_t column) {
      return values.at(row, columns, column) - values.at(row / 2, columns, column);
    };
    const double lean = step(x, 0) - step(y, 0);
    for (std::int64_t first = 0; first + 1 < points.count; first += point_size) {
      const double agreement = lean * (step(points, first) - step(points, first + 1));
      (agreement > 0 ? straight : crossed) += std::abs(agreement);
    }
  }
  return crossed > 10 * straight;
}

bool stretches_with_width(Export& original, const Binding& binding) {
  Model wider = original.model();
  const auto sizes = std::ranges::find(wider.graph.initializers, "orig_target_sizes", &Initializer::name);
  if (sizes == wider.graph.initializers.end()) return true;
  const Floats doubled{2.F * static_cast<float>(original.width()), static_cast<float>(original.height())};
  sizes->value = Tensor({1, 2}, doubled).cast(sizes->value.type());
  const Session session(wider, {.plugins = original.options().plugins});
  const RowValues stretched(binding, session.run({{original.input(), original.picture()}}));
  const RowValues usual(binding, original.sample(binding.tensors()));
  for (int i = 0; const Columns& column : binding.box()) {
    const bool is_x = i++ % 2 == 0;
    if ((largest_in(stretched, column) > 1.5F * largest_in(usual, column)) != is_x) return false;
  }
  return true;
}

}  // namespace opgraft::conversion
