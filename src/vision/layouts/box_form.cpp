#include "vision/layouts/box_form.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "opgraft/error.hpp"

namespace opgraft::conversion {
namespace {

using Pair = std::array<float, 2>;
using Quad = std::array<float, 4>;

/// What was seen of four columns.
struct Trend {
  /// For x and y: how far each column moves for a pixel that its object moves.
  std::array<Quad, 2> slopes{};
  /// The columns' typical values, for objects that were at `place`, give or take `stride`.
  Quad typical{};
  Pair place{};
  float stride = 0;
};

std::optional<BoxForm> form_in(const Trend& trend, const Pair& unit, BoxForm form) {
  // Clipping holds a corner back, and an untrained network scatters its boxes.
  constexpr float least_slope = 0.3F;
  constexpr float most_slope = 1.5F;
  int moving_ends = 0;
  int corner_starts = 0;
  for (const int axis : {0, 1}) {
    const int start = form.swapped ? 1 - axis : axis;
    const float moves = trend.slopes.at(axis).at(start) * unit.at(axis);
    const float end_moves = trend.slopes.at(axis).at(start + 2) * unit.at(axis);
    if (!(moves > least_slope && moves < most_slope && end_moves > -least_slope && end_moves < most_slope)) return {};
    moving_ends += end_moves > least_slope ? 1 : 0;

    const float off_centre = trend.typical.at(start) * unit.at(axis) - trend.place.at(axis);
    const float half = trend.typical.at(start + 2) * unit.at(axis) / 2;
    corner_starts += off_centre < -trend.stride && std::abs(off_centre + half) < -off_centre / 2 ? 1 : 0;
  }
  // A corner and a size move as a centre and a size do, but lie half a size away. No layout has them.
  if (moving_ends == 1 || (moving_ends == 0 && corner_starts == 2)) return {};
  form.corners = moving_ends == 2;
  const auto centre = [&](int axis) {
    const int start = form.swapped ? 1 - axis : axis;
    return std::midpoint(trend.typical.at(start), trend.typical.at(form.corners ? start + 2 : start)) * unit.at(axis);
  };
  form.centre = {centre(0), centre(1)};
  form.place = trend.place;
  return form;
}

std::optional<BoxForm> form_of(const Export& original, const Trend& trend) {
  const Pair size{static_cast<float>(original.width()), static_cast<float>(original.height())};
  for (const bool swapped : {false, true}) {
    if (auto form = form_in(trend, {1, 1}, {.swapped = swapped, .space = Space::pixels})) return form;
    if (auto form = form_in(trend, size, {.swapped = swapped, .space = Space::fractions})) return form;
  }
  return std::nullopt;
}

/// By least squares. Returns the mean too.
Pair fit_line(const RowValues& values, const Columns& column, const Head& grid, int axis) {
  const std::int64_t cells = std::int64_t{grid.width} * grid.height;
  double sum = 0;
  double moment = 0;
  double spread = 0;
  for (std::int64_t cell = 0; cell < cells; ++cell) {
    const std::int64_t grid_row = cell / grid.width;
    const double from_middle = axis == 0 ? (cell % grid.width - (grid.width - 1) / 2.0) * grid.stride_x
                                         : (grid_row - (grid.height - 1) / 2.0) * grid.stride_y;
    sum += values.at(cell, column);
    moment += values.at(cell, column) * from_middle;
    spread += from_middle * from_middle;
  }
  return {static_cast<float>(spread > 0 ? moment / spread : 0), static_cast<float>(sum / cells)};
}

/// The cells of a grid that hold objects.
struct Patch {
  std::int64_t left;
  std::int64_t top;
  std::int64_t width;
  std::int64_t height;
};

/// Which channels are scores is unknown, so all are low but in the patch. There one stands out, as a softmax needs.
void plant(Tensor& head, const Patch& patch, std::minstd_rand& random) {
  constexpr float outstanding = 8;
  const Dims& dims = head.dims();
  const std::span<float> values = head.values<float>();
  std::uniform_real_distribution<float> logit(0, 3);
  for (std::int64_t cell = 0; cell < patch.width * patch.height; ++cell) {
    const std::int64_t at = (patch.top + cell / patch.width) * dims[3] + patch.left + cell % patch.width;
    const std::int64_t chosen = std::uniform_int_distribution<std::int64_t>(0, dims[1] - 1)(random);
    for (std::int64_t channel = 0; channel < dims[1]; ++channel) {
      values[channel * dims[2] * dims[3] + at] = channel == chosen ? outstanding : logit(random);
    }
  }
}

/// With one value in every channel, a cell's box lies evenly around it, and so shows exactly where its columns begin.
void plant_evenly(Tensor& head, const Patch& cell) {
  constexpr float likely = 4;
  const Dims& dims = head.dims();
  for (std::int64_t channel = 0; channel < dims[1]; ++channel)
    head.values<float>()[(channel * dims[2] + cell.top) * dims[3] + cell.left] = likely;
}

std::optional<Quad> median_of_best(const RowValues& values, const Binding& binding) {
  const Columns& score = *binding.find("score");
  float best = 0;
  for (std::int64_t row = 0; row < values.rows(); ++row) best = std::max(best, values.at(row, score));
  if (best == 0) return std::nullopt;
  Quad medians{};
  for (std::size_t i = 0; const Columns& column : binding.box()) {
    Floats good;
    for (std::int64_t row = 0; row < values.rows(); ++row) {
      const float value = values.at(row, column);
      if (values.at(row, score) >= 0.8F * best && !std::isnan(value)) good.push_back(value);
    }
    if (good.empty()) return std::nullopt;
    std::ranges::nth_element(good, good.begin() + std::ssize(good) / 2);
    medians.at(i++) = good[good.size() / 2];
  }
  return medians;
}

}  // namespace

std::optional<BoxForm> form_on_grid(const Export& original, const RowValues& values, const std::array<Columns, 4>& box,
                                    const Head& grid) {
  Trend trend{.place = {original.width() / 2.F, original.height() / 2.F}, .stride = grid.stride_x};
  for (const int axis : {0, 1}) {
    for (std::size_t i = 0; i < box.size(); ++i) {
      const auto [slope, mean] = fit_line(values, box.at(i), grid, axis);
      trend.slopes.at(axis).at(i) = slope;
      trend.typical.at(i) = mean;
    }
  }
  return form_of(original, trend);
}

float slope_on_grid(const RowValues& values, const Columns& column, const Head& grid) {
  return fit_line(values, column, grid, 0).front();
}

std::optional<Plants> plant_objects(Export& original, const Tail& tail) try {
  constexpr float absent = -20;
  if (tail.heads.empty()) return std::nullopt;
  const Head& finest = *std::ranges::max_element(tail.heads, {}, &Head::width);
  const std::vector<TensorInfo> heads = original.measure(Decoding{.heads = tail.heads}.tensors());
  const Session session(tail_alone(original, tail, heads), {.plugins = original.options().plugins});
  // A ranking takes the best of whatever there is, so one cell is enough for it.
  const bool is_ranked = tail.has("TopK") && !original.has_node("NonMaxSuppression");
  const std::int64_t margin_x = is_ranked ? finest.width / 8 : 0;
  const std::int64_t margin_y = is_ranked ? finest.height / 8 : 0;
  const std::int64_t width = is_ranked ? 1 : std::max(finest.width / 4, 1);
  const std::int64_t height = is_ranked ? 1 : std::max(finest.height / 4, 1);

  Plants plants{.outputs = {}, .places = {}, .stride = finest.stride_x};
  for (std::size_t i = 0; const Patch& patch : {Patch{finest.width - width - margin_x, margin_y, width, height},
                                                Patch{margin_x, finest.height - height - margin_y, width, height}}) {
    std::minstd_rand random;  // The same objects in both places.
    Tensors inputs{{original.input(), original.picture()}};
    for (const TensorInfo& head : heads) {
      Tensor values(head.dims, Floats(element_count(head.dims), absent));
      const bool holds_objects = std::ranges::count(finest.tensors, head.name) != 0;
      if (holds_objects && is_ranked) plant_evenly(values, patch);
      if (holds_objects && !is_ranked) plant(values, patch, random);
      inputs[head.name] = values.cast(head.type);
    }
    plants.outputs.at(i) = session.run(inputs);
    plants.places.at(i++) = {(patch.left + width / 2.F) * finest.stride_x,
                             (patch.top + height / 2.F) * finest.stride_y};
  }
  return plants;
} catch (const Error&) {
  return std::nullopt;  // Those convolutions were no heads.
}

std::optional<BoxForm> form_of_plants(const Export& original, const Plants& plants, const Binding& binding) {
  const auto first = median_of_best(RowValues(binding, plants.outputs[0]), binding);
  const auto second = median_of_best(RowValues(binding, plants.outputs[1]), binding);
  if (!first || !second) return std::nullopt;
  Trend trend{.typical = *first, .place = plants.places[0], .stride = plants.stride};
  // The objects moved right and up, so a column that holds one coordinate has a negative slope for the other.
  for (const int axis : {0, 1}) {
    for (std::size_t i = 0; i < 4; ++i) {
      trend.slopes.at(axis).at(i) =
          (first->at(i) - second->at(i)) / (plants.places[0].at(axis) - plants.places[1].at(axis));
    }
  }
  return form_of(original, trend);
}

}  // namespace opgraft::conversion
