// Split into n parts gives each ceil(extent / n) elements, and the last what is left.
#include "lower/rule.hpp"

namespace opgraft::lowering::split_rule {
namespace {

Finding check(const Site& at) {
  if (at[1] || at.opset() < 18) return {};
  const std::int64_t extent = at[0].has_rank() ? at[0].extent(at.integer("axis")) : -1;
  return at.gap("split_uneven", extent < 0 || extent % std::ssize(at.node().outputs) != 0);
}

Values rewrite(const Site& at) {
  const std::int64_t axis = at.axis(0);
  const auto count = static_cast<double>(at.node().outputs.size());
  const Value part = (extent_of(at[0], axis) + (count - 1)) / count;
  Values parts;
  for (std::size_t i = 0; i < at.node().outputs.size(); ++i) {
    parts.push_back(slice_between(at[0], axis, part * static_cast<double>(i), part * static_cast<double>(i + 1)));
  }
  return parts;
}

const Registered rule({
    .name = "split",
    .operators = "Split",
    .check = check,
    .rewrite = rewrite,
    .examples = {{18, R"((float[2,`7|N`] x) => (a, b) { a, b = Split<axis = -1, num_outputs = 2>(x) })"},
                 {18, R"((float[`10|8`,N] x) => (a, b, c) { a, b, c = Split<num_outputs = 3>(x) })"}},
});

}  // namespace
}  // namespace opgraft::lowering::split_rule
