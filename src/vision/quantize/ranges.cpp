#include "vision/quantize/ranges.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "base/fail.hpp"
#include "base/text.hpp"

namespace opgraft::quantization {
namespace {

/// A magnitude's bin is the first bits of its float, so bins are 1/64 of it wide and need no range in advance.
constexpr unsigned dropped_bits = 17;
constexpr std::uint32_t magnitude_bits = 0x7FFFFFFF;
constexpr std::size_t finite_bins = 0x7F800000U >> dropped_bits;
/// What is smaller is as good as zero, and its reciprocal might overflow.
constexpr float least_scale = 1e-12F;

using Counts = std::vector<double>;

void count_magnitudes(const Tensor& tensor, Counts& counts) {
  counts.resize((magnitude_bits >> dropped_bits) + 1);
  for (const float value : tensor.values<float>()) {
    ++counts[(std::bit_cast<std::uint32_t>(value) & magnitude_bits) >> dropped_bits];
  }
}

double magnitude_at(std::size_t bin) { return std::bit_cast<float>(static_cast<std::uint32_t>(bin << dropped_bits)); }

float least_error_scale(const Counts& shares) {
  // A little above squares, since the large values that clipping takes are more often an object's.
  constexpr double power = 2.5;
  constexpr int candidates = 100;
  std::vector<std::pair<double, double>> bins;
  for (std::size_t bin = 1; bin + 1 < finite_bins; ++bin) {
    if (shares[bin] > 0) bins.emplace_back(std::midpoint(magnitude_at(bin), magnitude_at(bin + 1)), shares[bin]);
  }
  if (bins.empty()) return 1;
  std::pair<double, double> best(INFINITY, 1);
  for (int candidate = 1; candidate <= candidates; ++candidate) {
    const double limit = bins.back().first * candidate / candidates;
    const double step = limit / largest_level;
    const double rounding = std::pow(step / 2, power) / (power + 1);
    double error = 0;
    for (const auto& [value, share] : bins) {
      error += share * (value > limit ? std::pow(value - limit, power) : std::min(rounding, std::pow(value, power)));
    }
    best = std::min(best, {error, step});
  }
  return std::max(static_cast<float>(best.second), least_scale);
}

}  // namespace

Scales calibrate(const Model& model, const Placement& placement, PhotoRuns& runs) {
  std::map<std::string, Counts> counts;
  runs.pass(model, placement.sources, [&](const Tensors& tensors) {
    for (const auto& [name, tensor] : tensors) count_magnitudes(tensor, counts[name]);
  });

  // Each tensor of a group has the same say, whatever its size.
  std::map<std::string, Counts> shares;
  for (const auto& [tensor, own] : counts) {
    if (std::reduce(own.begin() + finite_bins, own.end()) != 0) {
      fail("the tensor '{}' is not finite on these photos, so it has no range", printable(tensor));
    }
    const double total = std::max(std::reduce(own.begin(), own.end()), 1.0);
    Counts& group = shares.try_emplace(placement.groups.at(tensor), finite_bins).first->second;
    for (std::size_t bin = 0; bin < finite_bins; ++bin) group[bin] += own[bin] / total;
  }
  Scales of_groups;
  for (const auto& [group, distribution] : shares) of_groups[group] = least_error_scale(distribution);
  Scales scales;
  for (const auto& [tensor, group] : placement.groups) scales[tensor] = of_groups.at(group);
  return scales;
}

Floats weight_scales(const Constant& weights) {
  const Floats values = weights.floats();
  Floats scales(static_cast<std::size_t>(weights.dims().front()), least_scale);
  const std::size_t each = values.size() / scales.size();
  for (std::size_t i = 0; i < values.size(); ++i) {
    scales[i / each] = std::max(scales[i / each], std::abs(values[i]) / largest_level);
  }
  // A pruned channel takes the largest, since runtimes divide its bias by its scale.
  const float largest = std::ranges::max(scales);
  std::ranges::replace(scales, least_scale, largest);
  return scales;
}

}  // namespace opgraft::quantization
