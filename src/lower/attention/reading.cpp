#include "lower/attention/reading.hpp"

#include <algorithm>
#include <ranges>

namespace opgraft::lowering::attention {
namespace {

/// What the GridSamples show. Their first axis holds the batch and the heads together.
struct Extents {
  std::int64_t maps = 0;
  std::int64_t channels = 0;
  std::int64_t queries = 0;
  std::int64_t positions = 0;
  std::int64_t all_points = 0;
  Ints points;
};

std::optional<Extents> measure(const Sampling& sampling, const graph::Inference& trace) {
  Extents extents;
  for (const Node* level : sampling.levels) {
    const Dims map = fixed_dims(trace, level->input(0));
    const Dims grid = fixed_dims(trace, level->input(1));
    const auto is_huge = [](std::int64_t extent) { return extent > 1 << 24; };
    if (map.size() != 4 || grid.size() != 4 || std::ranges::any_of(map, is_huge) || std::ranges::any_of(grid, is_huge))
      return {};
    extents.maps = map[0];
    extents.channels = map[1];
    extents.queries = grid[1];
    extents.positions += map[2] * map[3];
    extents.all_points += grid[2];
    extents.points.push_back(grid[2]);
  }
  return extents;
}

class Reader {
 public:
  Reader(const Sampling& sampling, const graph::Inference& trace, Extents extents)
      : sampling_(&sampling), trace_(&trace), extents_(std::move(extents)) {}

  std::vector<Reading> read() {
    for (const Ancestor& grid : sampling_->grids) {
      const Dims dims = real_dims(grid.name);
      const bool is_grid = grid.scale == 1 && grid.shift == 0;
      if (dims.size() < 5 || dims.back() != 2 || !(is_grid || (grid.scale == 2 && grid.shift == -1))) continue;
      if (extents_.maps % dims[0] != 0) continue;
      batch_ = dims[0];
      heads_ = extents_.maps / batch_;
      if (!has_each_point({dims.begin(), dims.end() - 1})) continue;
      add_readings({.heads = heads_,
                    .channels = extents_.channels,
                    .points = extents_.points,
                    .locations = grid.name,
                    .is_grid = is_grid});
    }
    return std::move(readings_);
  }

 private:
  Dims real_dims(const std::string& name) const {
    return is_plain_real((*trace_)[name].info.type) ? fixed_dims(*trace_, name) : Dims();
  }

  bool has_each_point(const Dims& dims) const {
    const Ints& points = extents_.points;
    if (dims == Dims{batch_, extents_.queries, heads_, extents_.all_points}) return true;
    return dims == Dims{batch_, extents_.queries, heads_, std::ssize(points), points[0]} &&
           std::ranges::count(points, points[0]) == std::ssize(points);
  }

  bool choose_result(Reading& reading) const {
    for (const std::string& name : std::views::reverse(sampling_->results)) {
      const Dims dims = real_dims(name);
      reading.result = name;
      // With as many queries as channels, the tensor before the last Transpose looks the same; the last is the one.
      reading.result_layout = ResultLayout::bqc;
      if (dims == Dims{batch_, extents_.queries, heads_ * extents_.channels}) return true;
      reading.result_layout = ResultLayout::bqmd;
      if (dims == Dims{batch_, extents_.queries, heads_, extents_.channels}) return true;
    }
    reading.result_layout = ResultLayout::as_summed;
    return real_dims(reading.result) == Dims{extents_.maps, extents_.channels, extents_.queries};
  }

  void add_readings(Reading reading) {
    if (!choose_result(reading)) return;
    const std::int64_t positions = extents_.positions;
    const std::int64_t channels = extents_.channels;
    for (const auto& [layout, dims] : {std::pair(ValueLayout::bsmd, Dims{batch_, positions, heads_, channels}),
                                       std::pair(ValueLayout::bsc, Dims{batch_, positions, heads_ * channels}),
                                       std::pair(ValueLayout::bmds, Dims{batch_, heads_, channels, positions})}) {
      reading.value_layout = layout;
      for (const Ancestor& value : sampling_->values) {
        reading.value = value.name;
        if (real_dims(value.name) == dims) add_weights(reading);
      }
    }
  }

  void add_weights(Reading reading) {
    const std::size_t rank = real_dims(reading.locations).size() - 1;
    // Those of the locations' own form come first, since they need no Reshape.
    for (const bool is_alike : {true, false}) {
      for (const Ancestor& weights : sampling_->weights) {
        const Dims dims = real_dims(weights.name);
        reading.weights = weights.name;
        if (has_each_point(dims) && (dims.size() == rank) == is_alike) readings_.push_back(reading);
      }
    }
  }

  const Sampling* sampling_;
  const graph::Inference* trace_;
  Extents extents_;
  std::int64_t batch_ = 0;
  std::int64_t heads_ = 0;
  std::vector<Reading> readings_;
};

}  // namespace

std::vector<Reading> readings_of(const Sampling& sampling, const graph::Inference& trace) {
  std::optional<Extents> extents = measure(sampling, trace);
  return extents ? Reader(sampling, trace, std::move(*extents)).read() : std::vector<Reading>();
}

}  // namespace opgraft::lowering::attention
