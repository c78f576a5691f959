#include "verify/ties.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "graph/facts.hpp"
#include "verify/anatomy.hpp"
#include "verify/values.hpp"

namespace opgraft::verify {
namespace {

using Values = std::vector<double>;

std::size_t elements_after(const Dims& dims, std::size_t axis) {
  return element_count({dims.begin() + static_cast<std::ptrdiff_t>(axis) + 1, dims.end()});
}

class Forgiveness {
 public:
  Forgiveness(const Tensor& expected, const Tensor& actual, double relative)
      : expected_(expected.to_vector<double>()), actual_(actual.to_vector<double>()), relative_(relative) {}

  Values take() { return std::move(actual_); }

  /// TopK, ArgMax and ArgMin: a row is right if it picks different elements, whose values are the expected ones.
  void picks(const Node& node, const Tensor& operand, bool are_indices) {
    const std::size_t axis = axis_of(node, operand.dims().size(), node.is("TopK") ? -1 : 0);
    const Values data = operand.to_vector<double>();
    const auto length = static_cast<std::size_t>(operand.dims().at(axis));
    const std::size_t stride = elements_after(operand.dims(), axis);
    const std::size_t rows = data.size() / length;
    const std::size_t count = expected_.size() / rows;
    for (std::size_t row = 0; row < rows; ++row) {
      const auto at = [&](std::size_t extent, std::size_t i) {
        return (((row / stride * extent) + i) * stride) + (row % stride);
      };
      const auto picked = [&](const Values& output) {
        Values values;
        std::set<double> seen;
        for (std::size_t i = 0; i < count; ++i) {
          const double pick = output[at(count, i)];
          if (are_indices && (!is_index(pick, length) || !seen.insert(pick).second)) return Values();
          values.push_back(are_indices ? data[at(length, static_cast<std::size_t>(pick))] : pick);
        }
        const auto order = [](double left, double right) { return std::strong_order(left, right) < 0; };
        if (node.get<std::int64_t>("sorted") == 0) std::ranges::sort(values, order);
        return values;
      };
      const auto near = [&](double left, double right) { return is_near(left, right); };
      if (!std::ranges::equal(picked(expected_), picked(actual_), near)) continue;
      for (std::size_t i = 0; i < count; ++i) forgive(at(count, i));
    }
  }

  /// MaxPool: an index is right if it points at the maximum's value, no further from the expected one than a window.
  void pooled_indices(const Node& node, const Tensor& operand) {
    const Values data = operand.to_vector<double>();
    const Dims& dims = operand.dims();
    const bool by_column = node.get<std::int64_t>("storage_order") == 1;
    const auto locate = [&](double index) {
      Dims stored = dims;
      if (by_column) std::reverse(stored.begin() + 2, stored.end());
      Dims position = position_of(static_cast<std::size_t>(index), stored);
      if (by_column) std::reverse(position.begin() + 2, position.end());
      return position;
    };
    const Ints kernel = node.get<Ints>("kernel_shape").value_or(Ints());
    const Ints dilations = node.get<Ints>("dilations").value_or(Ints(kernel.size(), 1));
    for (std::size_t i = 0; i < actual_.size(); ++i) {
      if (actual_[i] == expected_[i] || !is_index(actual_[i], data.size()) || !is_index(expected_[i], data.size())) {
        continue;
      }
      const Dims wanted = locate(expected_[i]);
      const Dims given = locate(actual_[i]);
      bool is_close = is_near(data[offset_of(wanted, dims)], data[offset_of(given, dims)]);
      for (std::size_t axis = 0; axis < dims.size(); ++axis) {
        const std::int64_t reach = axis < 2 ? 0 : (kernel.at(axis - 2) - 1) * dilations.at(axis - 2);
        is_close = is_close && std::abs(wanted[axis] - given[axis]) <= reach;
      }
      if (is_close) forgive(i);
    }
  }

  /// A scatter: a place may hold any of the updates that were sent to it.
  void collisions(const Node& node, std::span<const Tensor> operands, const Dims& dims) {
    const Tensor& sent = operands[node.is("MaxUnpool") ? 0 : 2];
    const Values updates = sent.to_vector<double>();
    const Ints indices = operands[1].to_vector<std::int64_t>();
    for (std::size_t i = 0; i < updates.size(); ++i) {
      std::size_t place = 0;
      if (node.is("MaxUnpool")) {
        place = indices.at(i);
      } else if (node.is("ScatterND")) {
        const auto depth = static_cast<std::size_t>(operands[1].dims().back());
        const std::size_t slice = element_count({dims.begin() + static_cast<std::ptrdiff_t>(depth), dims.end()});
        const auto first = indices.begin() + static_cast<std::ptrdiff_t>(i / slice * depth);
        place = (offset_of({first, first + static_cast<std::ptrdiff_t>(depth)}, dims) * slice) + (i % slice);
      } else {
        Dims position = position_of(i, sent.dims());
        position.at(axis_of(node, dims.size(), 0)) = indices.at(i);
        place = offset_of(position, dims);
      }
      if (place < actual_.size() && is_near(updates[i], actual_[place])) forgive(place);
    }
  }

 private:
  static bool is_index(double value, std::size_t size) { return value >= 0 && value < static_cast<double>(size); }

  /// Over the first axes of `dims`. A negative index counts from the end.
  static std::size_t offset_of(const Dims& position, const Dims& dims) {
    std::int64_t offset = 0;
    for (std::size_t axis = 0; axis < position.size(); ++axis) {
      offset = (offset * dims[axis]) + position[axis] + (position[axis] < 0 ? dims[axis] : 0);
    }
    return offset;
  }

  /// NaN has no place in an order, so it ties with everything.
  bool is_near(double left, double right) const {
    if (left == right || std::isnan(left) || std::isnan(right)) return true;
    return std::abs(left - right) <= absolute_slack + (relative_ * std::min(std::abs(left), std::abs(right)));
  }

  void forgive(std::size_t i) { actual_[i] = expected_[i]; }

  Values expected_;
  Values actual_;
  double relative_;
};

}  // namespace

Tensor forgive_ties(const Node& node, std::size_t output, std::span<const Tensor> operands, const Tensor& expected,
                    const Tensor& actual, Precision precision) {
  if (expected.dims() != actual.dims() || expected.size() == 0 || operands.front().size() == 0) return actual;
  Forgiveness forgiveness(expected, actual, graph::is_floating(operands[0].type()) ? relative_slack(precision) : 0);
  if (is_one_of(node, {"TopK", "ArgMax", "ArgMin"})) {
    forgiveness.picks(node, operands[0], !node.is("TopK") || output == 1);
  } else if (node.is("MaxPool")) {
    if (output == 1) forgiveness.pooled_indices(node, operands[0]);
  } else {
    forgiveness.collisions(node, operands, expected.dims());
  }
  return {actual.dims(), forgiveness.take()};
}

}  // namespace opgraft::verify
