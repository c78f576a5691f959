#include "verify/values.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "graph/facts.hpp"

namespace opgraft::verify {
namespace {

template <class T>
Comparison compare_values(const std::vector<T>& expected, const std::vector<T>& actual, const Dims& dims,
                          const Tolerance& tolerance) {
  double largest = 0;
  std::size_t wrong = 0;
  std::size_t first_wrong = 0;
  for (std::size_t i = 0; i < expected.size(); ++i) {
    if (expected[i] == actual[i] || (std::isnan(expected[i]) && std::isnan(actual[i]))) continue;
    const double difference = std::abs(static_cast<double>(expected[i]) - static_cast<double>(actual[i]));
    largest = std::isnan(difference) ? INFINITY : std::max(largest, difference);
    const bool close = std::is_floating_point_v<T> && std::isfinite(difference) &&
                       difference <= tolerance.absolute + (tolerance.relative * std::abs(expected[i]));
    if (!close && wrong++ == 0) first_wrong = i;
  }
  if (wrong == 0) return {true, largest == 0 ? "equal" : fmt::format("agrees within {:.3g}", largest)};
  return {false, fmt::format("DIFFERS in {} of {} values, by up to {:.3g}; first at {}: {:.9g}, not {:.9g}", wrong,
                             expected.size(), largest, to_string(position_of(first_wrong, dims)),
                             static_cast<double>(actual[first_wrong]), static_cast<double>(expected[first_wrong]))};
}

}  // namespace

Dims position_of(std::size_t flat, const Dims& dims) {
  Dims position(dims.size());
  for (std::size_t axis = dims.size(); axis-- > 0; flat /= dims[axis]) position[axis] = flat % dims[axis];
  return position;
}

Comparison compare(const Tensor& reference, const Tensor& other, const Tolerance& tolerance) {
  const Dims& dims = reference.dims();
  if (dims != other.dims()) {
    return {false, fmt::format("DIFFERS in shape: {}, not {}", to_string(other.dims()), to_string(dims))};
  }
  if (graph::is_floating(reference.type()) || graph::is_floating(other.type())) {
    return compare_values(reference.to_vector<double>(), other.to_vector<double>(), dims, tolerance);
  }
  return compare_values(reference.to_vector<std::int64_t>(), other.to_vector<std::int64_t>(), dims, tolerance);
}

std::string summarize(const Tensor& tensor) {
  constexpr std::size_t most_listed = 8;
  std::string head = fmt::format("{} {}", to_string(tensor.type()), to_string(tensor.dims()));
  if (tensor.size() == 0) return head;
  std::vector<double> values = tensor.to_vector<double>();
  if (values.size() <= most_listed) return fmt::format("{}: {:.7g}", head, fmt::join(values, ", "));

  const std::size_t nans = std::erase_if(values, [](double value) { return std::isnan(value); });
  if (values.empty()) return head + ": all NaN";
  const auto [least, most] = std::ranges::minmax(values);
  double sum = 0;
  for (const double value : values) sum += value;
  return fmt::format("{}: from {:.7g} to {:.7g}, mean {:.4g}{}", head, least, most, sum / values.size(),
                     nans == 0 ? "" : fmt::format(", {} NaN", nans));
}

}  // namespace opgraft::verify
