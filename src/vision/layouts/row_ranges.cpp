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
