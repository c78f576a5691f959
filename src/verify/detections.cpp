#include "verify/detections.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <iterator>

#include "graph/facts.hpp"

namespace opgraft::verify {
namespace {

/// Everything that the outputs say about one detection.
using Row = std::vector<double>;

/// ONNX's NMS lists [image, class, box] for the whole batch. The plugins fill slots [B,K,...], and count them in [B,1].
bool is_index_list(const std::vector<Tensor>& outputs) {
  const Tensor& first = outputs.front();
  return outputs.size() == 1 && !graph::is_floating(first.type()) && first.dims().size() == 2 && first.dims()[1] == 3;
}

/// SSD's are [B,1,K,7].
std::int64_t slots_in(const Tensor& output) {
  const Dims& dims = output.dims();
  if (dims.size() == 4 && dims[1] == 1) return dims[2];
  return dims.size() < 2 ? 1 : dims[1];
}

struct Table {
  std::vector<Row> rows;
  /// For each column: the magnitude to which its errors are relative, or 0 for integers.
  Row scales;
  /// The outputs that have no slots.
  Row counts;
};

Table tabulate(const std::vector<Tensor>& outputs, bool as_list) {
  Table table;
  const std::int64_t slots = as_list ? 1 : slots_in(std::ranges::max(outputs, {}, slots_in));
  for (const Tensor& output : outputs) {
    const Row values = output.to_vector<double>();
    if (values.empty()) continue;
    if (!as_list && (output.dims().empty() || slots_in(output) != slots)) {
      table.counts.insert(table.counts.end(), values.begin(), values.end());
      continue;
    }
    if (table.rows.empty()) {
      for (std::int64_t i = 0; i < output.dims()[0] * slots; ++i) table.rows.emplace_back(1, as_list ? 0 : i / slots);
      table.scales = {0};
    }
    const std::size_t width = values.size() / table.rows.size();
    for (std::size_t i = 0; i < width * table.rows.size(); ++i) table.rows[i / width].push_back(values[i]);
    const double scale = graph::is_floating(output.type()) ? typical_magnitude(values) + absolute_slack : 0;
    table.scales.insert(table.scales.end(), width, scale);
  }
  const auto is_nan = [](double value) { return std::isnan(value); };
  for (Row& row : table.rows) std::ranges::replace_if(row, is_nan, INFINITY);
  std::ranges::sort(table.rows);
  return table;
}

}  // namespace

double DetectionsClaim::unmatched(const std::vector<Tensor>& other) const {
  const bool as_list = is_index_list(expected_);
  if (as_list ? !is_index_list(other) : !std::ranges::equal(expected_, other, {}, &Tensor::dims, &Tensor::dims)) {
    return INFINITY;
  }
  const Table wanted = tabulate(expected_, as_list);
  const Table given = tabulate(other, as_list);
  std::vector<Row> missing;
  std::vector<Row> extra;
  std::ranges::set_difference(wanted.rows, given.rows, std::back_inserter(missing));
  std::ranges::set_difference(given.rows, wanted.rows, std::back_inserter(extra));
  // Decoding a box takes several roundings, and a corner near 0 is the difference of two large numbers.
  const double relative = 4 * relative_slack(precision_);
  std::size_t lost = 0;
  for (const Row& row : missing) {
    const auto is_same = [&](const Row& candidate) {
      for (std::size_t i = 0; i < row.size(); ++i) {
        const double allowed = wanted.scales[i] == 0 ? 0 : relative * (std::abs(row[i]) + wanted.scales[i]);
        if (row[i] != candidate[i] && (std::isinf(allowed) || std::abs(row[i] - candidate[i]) > allowed)) return false;
      }
      return true;
    };
    const auto twin = as_list ? extra.end() : std::ranges::find_if(extra, is_same);
    if (twin == extra.end()) {
      ++lost;
    } else {
      extra.erase(twin);
    }
  }
  double miscount = 0;
  for (std::size_t i = 0; i < wanted.counts.size(); ++i) miscount += std::abs(wanted.counts[i] - given.counts[i]);
  return std::max(miscount, static_cast<double>(std::max(lost, extra.size())));
}

void DetectionsClaim::widen(const Tensors& shaken) {
  std::vector<Tensor> outputs;
  for (const std::string& name : reads) outputs.push_back(shaken.at(name));
  most_unmatched_ = std::max(most_unmatched_, unmatched(outputs));
}

Misfit DetectionsClaim::measure() const {
  const double count = unmatched(actual_);
  if (count == 0) return {0, 0, "has the same detections"};
  if (std::isinf(count)) return {count, count, "holds detections of another shape"};
  return {count / ((2 * most_unmatched_) + 0.5), count, fmt::format("differs in {} of its detections", count)};
}

}  // namespace opgraft::verify
