#include "verify/seeding.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "graph/facts.hpp"
#include "graph/metadata.hpp"
#include "verify/envelope.hpp"

namespace opgraft::verify {
namespace {

/// From `low` up to `high`, which is left out.
struct Interval {
  double low;
  double high;
};

/// The first is bell-shaped, with a deviation of 1. The others suit Acos, Log and Acosh.
constexpr std::array<Interval, 4> real_intervals{{{-4, 4}, {-0.9, 0.9}, {0.1, 0.9}, {1.1, 3}}};
/// Counts, lengths and divisors are safest without 0.
constexpr std::array<Interval, 5> whole_intervals{{{1, 10}, {1, 3}, {0, 2}, {1, 2}, {0, 1}}};

/// What the nodes that read an integer input tell of its values.
struct Uses {
  std::optional<std::int64_t> index_bound;
  bool divides = false;
  bool is_exponent = false;
  bool leaves_integers = false;
};

/// The number of places that the node's indices can point at, if it is known.
std::optional<std::int64_t> places_of(const Node& node, const GraphIndex& index) {
  Dims dims = index.info(node.input(0)).dims();
  if (is_one_of(node, {"GatherND", "ScatterND"})) {
    const Dims indices = index.info(node.input(1)).dims();
    const std::int64_t first = node.get<std::int64_t>("batch_dims").value_or(0);
    if (indices.empty() || indices.back() < 1 || first < 0 || first + indices.back() > std::ssize(dims)) return {};
    dims = {*std::min_element(dims.begin() + first, dims.begin() + first + indices.back())};
  }
  const std::size_t axis = axis_of(node, dims.size(), 0);
  return axis < dims.size() && dims[axis] > 0 ? std::optional(dims[axis]) : std::nullopt;
}

Uses uses_of(const std::string& input, const GraphIndex& index) {
  Uses uses;
  NameSet seen{input};
  for (Strings open{input}; !open.empty();) {
    const std::string tensor = std::move(open.back());
    open.pop_back();
    for (const Node* node : index.consumers(tensor)) {
      const bool is_second = node->input(1) == tensor;
      const DataType type = node->outputs.empty() ? DataType::undefined : index.info(node->outputs[0]).type;
      if (is_second &&
          is_one_of(*node, {"Gather", "GatherElements", "GatherND", "Scatter", "ScatterElements", "ScatterND"})) {
        const auto places = places_of(*node, index);
        if (places) uses.index_bound = std::min(*places, uses.index_bound.value_or(*places));
      } else if (is_second && is_one_of(*node, {"Div", "Mod"})) {
        uses.divides = true;
      } else if (is_second && is_one_of(*node, {"Pow", "BitShift"})) {
        uses.is_exponent = true;
      } else if (node->is("Cast") && (graph::is_floating(type) || type == DataType::boolean)) {
        uses.leaves_integers = true;
      } else if (node->is("Cast") || (only_moves(*node) && (node->is("Concat") || node->input(0) == tensor))) {
        for (const std::string& output : node->outputs) {
          if (seen.insert(output).second) open.push_back(output);
        }
      }
    }
  }
  return uses;
}

class Seeder {
 public:
  Seeder(const Anatomy& anatomy, std::uint64_t seed, Precision precision)
      : anatomy_(&anatomy), random_(seed), precision_(precision) {}

  Tensor reals(const ValueInfo& input, const Dims& dims, std::size_t attempt) {
    Interval interval = real_intervals.at(attempt);
    int terms = attempt == 0 ? 5 : 1;
    if (const auto range = graph::input_range(anatomy_->model()); range && attempt == 0) {
      interval = {range->first, range->second};
      terms = 1;
    }
    std::vector<double> values(element_count(dims));
    for (double& value : values) {
      for (int term = 0; term < terms; ++term) value += draw(interval) / terms;
    }
    if (is_named_mask(input) && attempt == 0) values = mask(dims);
    const Tensor drawn(dims, std::move(values));
    // Values that half precision holds reach both sides as they are.
    return (precision_ == Precision::float32 ? drawn : drawn.cast(DataType::float16)).cast(input.type);
  }

  Tensor integers(const ValueInfo& input, const Dims& dims, std::size_t attempt) {
    const Uses uses = uses_of(input.name, anatomy_->index());
    Interval interval = whole_intervals.at(attempt);
    const bool is_pixel = input.type == DataType::uint8 && uses.leaves_integers && !is_named_mask(input);
    const bool is_mask = input.type == DataType::boolean || is_named_mask(input) ||
                         (uses.leaves_integers && !is_pixel && !uses.index_bound && !uses.divides);
    if (is_mask && !uses.divides && interval.high - interval.low > 1) return Tensor(dims, mask(dims)).cast(input.type);
    if (attempt == 0 && is_pixel) interval = {0, 256};
    if (attempt == 0 && uses.is_exponent) interval = {0, 4};
    if (attempt == 0 && uses.index_bound) interval = {0, static_cast<double>(*uses.index_bound)};
    // Dividing an integer by 0 would end the process.
    if (uses.divides) interval = {std::max(interval.low, 1.0), std::max(interval.high, 2.0)};
    std::vector<double> values(element_count(dims));
    for (double& value : values) value = std::floor(draw(interval));
    return Tensor(dims, std::move(values)).cast(input.type);
  }

 private:
  static bool is_named_mask(const ValueInfo& input) { return to_lower(input.name).ends_with("mask"); }

  double draw(const Interval& interval) {
    return interval.low + ((interval.high - interval.low) * next_fraction(random_));
  }

  /// Each row has a 1 and a 0, since attention to nothing has no defined result and either may mean "hidden".
  std::vector<double> mask(const Dims& dims) {
    std::vector<double> values(element_count(dims));
    const std::size_t row = dims.empty() ? 1 : dims.back();
    for (std::size_t i = 0; i < values.size(); ++i) {
      values[i] = i % row == 0 || (i % row != row - 1 && next_fraction(random_) < 0.6) ? 1 : 0;
    }
    return values;
  }

  const Anatomy* anatomy_;
  std::mt19937_64 random_;
  Precision precision_;
};

/// The values that are not finite, and the integers for which TensorRT 8 has no room.
std::size_t count_unfit(const Tensors& outputs) {
  std::size_t count = 0;
  for (const auto& [name, tensor] : outputs) {
    const double bound = graph::is_floating(tensor.type()) ? INFINITY : 0x1p31;
    count += std::ranges::count_if(judged_values(tensor), [&](double value) { return !(std::abs(value) < bound); });
  }
  return count;
}

}  // namespace

Sample draw_sample(const Anatomy& anatomy, const Trial& trial, const Runnable& reference, Precision precision) {
  std::vector<ValueInfo> inputs = anatomy.model().graph.required_inputs();
  std::erase_if(inputs, [&](const ValueInfo& input) { return !trial.seeded.contains(input.name); });
  const auto is_real = [](const ValueInfo& input) { return graph::is_floating(input.type); };
  const std::size_t real_attempts = std::ranges::any_of(inputs, is_real) ? real_intervals.size() : 1;
  const std::size_t whole_attempts = std::ranges::all_of(inputs, is_real) ? 1 : whole_intervals.size();

  std::optional<Sample> best;
  std::size_t fewest_unfit = SIZE_MAX;
  std::string first_error;
  for (std::size_t attempt = 0; attempt < real_attempts * whole_attempts && fewest_unfit != 0; ++attempt) {
    Seeder seeder(anatomy, trial.seed, precision);
    Sample sample{.inputs = trial.given, .expected = {}};
    for (const ValueInfo& input : inputs) {
      const Dims& dims = trial.seeded.at(input.name);
      sample.inputs[input.name] = is_real(input) ? seeder.reals(input, dims, attempt % real_attempts)
                                                 : seeder.integers(input, dims, attempt / real_attempts);
    }
    try {
      sample.expected = reference(sample.inputs);
    } catch (const Error& error) {
      if (first_error.empty()) first_error = error.what();
      continue;
    }
    if (const std::size_t unfit = count_unfit(sample.expected); unfit < fewest_unfit) {
      fewest_unfit = unfit;
      best = std::move(sample);
    }
  }
  if (!best) fail("{}", first_error);
  return std::move(*best);
}

}  // namespace opgraft::verify
