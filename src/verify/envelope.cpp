#include "verify/envelope.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>

#include "graph/facts.hpp"
#include "verify/values.hpp"

namespace opgraft::verify {
namespace {

/// A few runs do not show the tails of a million elements.
constexpr double spread_margin = 4;
/// Rounding errors are mostly far below their bound. Errors that are all near it are systematic.
constexpr double highest_mean_excess = 0.25;
constexpr std::size_t fewest_for_a_mean = 64;
/// Judging an element takes some 30 bytes.
constexpr std::size_t most_judged = 1U << 24U;

/// It shares no factor with the size, so the sample reaches every place along each axis.
std::size_t stride_for(std::size_t size, std::size_t most = most_judged) {
  std::size_t stride = std::max<std::size_t>(1, (size + most - 1) / most);
  while (std::gcd(stride, size) != 1) ++stride;
  return stride;
}

/// Some thousands of the values, in order. NaN counts as 0.
std::vector<double> quantiles(const std::vector<double>& values) {
  std::vector<double> some;
  const std::size_t stride = stride_for(values.size(), 1U << 12U);
  for (std::size_t i = 0; i < values.size(); i += stride) some.push_back(std::isnan(values[i]) ? 0 : values[i]);
  std::ranges::sort(some);
  return some;
}

}  // namespace

std::vector<double> judged_values(const Tensor& tensor) {
  const std::size_t stride = stride_for(tensor.size());
  if (stride == 1) return tensor.to_vector<double>();
  const std::size_t width = size_of(tensor.type());
  Tensor sample(tensor.type(), {static_cast<std::int64_t>((tensor.size() + stride - 1) / stride)});
  const std::byte* from = tensor.bytes().data();
  std::byte* to = sample.bytes().data();
  for (std::size_t i = 0, count = sample.size(); i < count; ++i) {
    std::memcpy(to + (i * width), from + (i * stride * width), width);
  }
  return sample.to_vector<double>();
}

double typical_magnitude(std::vector<double> values) {
  std::erase_if(values, [](double value) { return value == 0 || !std::isfinite(value); });
  if (values.empty()) return 0;
  const auto middle = values.begin() + ((std::ssize(values) - 1) / 2);
  std::ranges::nth_element(values, middle, {}, [](double value) { return std::abs(value); });
  return std::abs(*middle);
}

Envelope::Envelope(const Tensor& expected, const Terms& terms)
    : terms_(terms),
      dims_(expected.dims()),
      is_real_(graph::is_floating(expected.type())),
      expected_(judged_values(expected)),
      spread_(expected_.size()),
      typical_(typical_magnitude(expected_)) {
  if (is_real_) slack_ = absolute_slack + (relative_slack(terms.precision) * typical_);
  if (terms.precision != Precision::int8) return;
  // One step of quantisation.
  if (expected.type() == DataType::int8 || expected.type() == DataType::uint8) slack_ = 1;
  double largest = 0;
  for (const double value : expected_) largest = std::isfinite(value) ? std::max(largest, std::abs(value)) : largest;
  if (is_real_) slack_ += std::min(largest / 100, typical_ / 8);
}

double Envelope::jump(double expected) const {
  return is_real_ ? absolute_slack + ((std::abs(expected) + typical_) / 10) : 0;
}

double Envelope::difference(double expected, double actual) const {
  if (expected == actual || (std::isnan(expected) && (terms_.ignores_nan || std::isnan(actual)))) return 0;
  // A mask's "minus infinity" is whatever the type has room for.
  if (terms_.precision != Precision::float32 && expected <= -1e9 && actual <= -1e4) return 0;
  const double gap = std::abs(expected - actual);
  return std::isnan(gap) ? INFINITY : gap;
}

void Envelope::widen(const Tensor& shaken) {
  if (shaken.dims() != dims_) {
    changes_shape_ = true;
    return;
  }
  const std::vector<double> values = judged_values(shaken);
  std::size_t jumps = 0;
  for (std::size_t i = 0; i < values.size(); ++i) {
    const double gap = difference(expected_[i], values[i]);
    spread_[i] = std::max(spread_[i], gap < 1e38 ? static_cast<float>(gap) : INFINITY);
    if (gap > jump(expected_[i])) ++jumps;
  }
  most_jumps_ = std::max(most_jumps_, jumps);
}

/// Stands in where an element happened not to move, as one does just below a Relu's bend.
double Envelope::usual_spread() const {
  std::vector<double> small;
  for (std::size_t i = 0; i < spread_.size(); ++i) {
    if (spread_[i] > 0 && spread_[i] <= jump(expected_[i])) small.push_back(spread_[i]);
  }
  return typical_magnitude(std::move(small));
}

/// Then the steady elements would show a fault, and the others, such as a Sigmoid's tails, may move as they do.
bool Envelope::is_mostly_steady() const {
  std::size_t unsteady = 0;
  for (std::size_t i = 0; i < spread_.size(); ++i) unsteady += spread_[i] > jump(expected_[i]) ? 1 : 0;
  return is_real_ && spread_.size() >= fewest_for_a_mean && unsteady <= spread_.size() / 20;
}

Misfit Envelope::measure(const Tensor& actual, Leeway leeway) const {
  const bool may_reshape = leeway == Leeway::jumps && changes_shape_;
  if (actual.dims() != dims_) {
    return {may_reshape ? 0 : INFINITY, INFINITY,
            fmt::format("has the shape {}, not {}", to_string(actual.dims()), to_string(dims_))};
  }
  const std::vector<double> values = judged_values(actual);
  const double usual = usual_spread();
  const double relative = is_real_ ? relative_slack(terms_.precision) : 0;
  const bool is_capped = leeway == Leeway::small && !is_mostly_steady();
  Misfit misfit;
  std::size_t outside = 0;
  std::size_t worst = 0;
  double total_excess = 0;
  for (std::size_t i = 0; i < values.size(); ++i) {
    const double gap = difference(expected_[i], values[i]);
    if (gap == 0) continue;
    misfit.error = std::max(misfit.error, gap);
    double moved = spread_margin * std::max<double>(spread_[i], usual);
    if (is_capped) moved = std::min(moved, jump(expected_[i]));
    // Next to a pole, the reference itself cannot say how large the value is.
    const bool is_pole = is_real_ && spread_[i] > std::max(std::abs(expected_[i]) / 2, typical_);
    if (!is_capped && (is_pole || std::isinf(moved))) continue;
    const double excess = std::isinf(gap) ? gap : gap / (slack_ + (relative * std::abs(expected_[i])) + moved);
    total_excess += excess;
    if (excess > 1) ++outside;
    if (excess > misfit.excess) {
      misfit.excess = excess;
      worst = i;
    }
  }
  if (leeway == Leeway::jumps && (outside <= most_jumps_ || may_reshape)) misfit.excess = 0;
  if (leeway == Leeway::small && is_real_ && values.size() >= fewest_for_a_mean) {
    misfit.excess = std::max(misfit.excess, total_excess / static_cast<double>(values.size()) / highest_mean_excess);
  }
  if (misfit.fits()) {
    misfit.summary = misfit.error == 0 ? "equal" : fmt::format("agrees within {:.3g}", misfit.error);
  } else {
    misfit.summary =
        fmt::format("is off by up to {:.3g} in {} of {} values; at {} it is {:.7g}, not {:.7g}", misfit.error,
                    outside == 0 ? "most" : std::to_string(outside), values.size(),
                    to_string(position_of(worst * stride_for(actual.size()), dims_)), values[worst], expected_[worst]);
  }
  return misfit;
}

Envelope::Distance Envelope::distance(const Tensor& other) const {
  if (other.dims() != dims_) return {1, 1};
  const auto mean_gap = [&](const std::vector<double>& wanted, const std::vector<double>& given) {
    double total = 0;
    for (std::size_t i = 0; i < given.size(); ++i) {
      const double gap = difference(wanted[i], given[i]);
      if (gap == 0) continue;
      total += is_real_ && std::isfinite(gap) ? std::min(1.0, gap / (std::abs(wanted[i]) + typical_)) : 1;
    }
    return total == 0 ? 0 : total / static_cast<double>(given.size());
  };
  const std::vector<double> values = judged_values(other);
  const bool has_distribution = is_real_ && values.size() >= fewest_for_a_mean;
  return {mean_gap(expected_, values), has_distribution ? mean_gap(quantiles(expected_), quantiles(values)) : 0};
}

void Envelope::reach_to(const Tensor& right) {
  const Distance far = distance(right);
  reach_ = {std::max(reach_.in_place, far.in_place), std::max(reach_.sorted, far.sorted)};
}

bool Envelope::is_within_reach(const Tensor& actual) const {
  // Sorted values can be close by chance, so their reach says less.
  constexpr double least_sorted_reach = 0.05;
  const Distance far = distance(actual);
  return far.in_place <= 2 * reach_.in_place && far.sorted <= std::max(4 * reach_.sorted, least_sorted_reach);
}

bool Envelope::overflows(const Tensor& actual) const {
  if (actual.dims() != dims_) return false;
  const std::vector<double> values = judged_values(actual);
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (std::isinf(difference(expected_[i], values[i])) && spread_[i] <= std::abs(expected_[i]) / 2) return true;
  }
  return false;
}

}  // namespace opgraft::verify
