// Rows are sorted stably, by their last column first. A row that differs from the one before it then begins a group.
#include "lower/rule.hpp"

namespace opgraft::lowering::unique_rule {
namespace {

constexpr std::int64_t widest_row = 32;

Value ascending_order(Value keys) { return graft_all("Sort", {keys}, {{"axis", 0}, {"descending", 0}}, 2).back(); }

Value inverse_of(Value order) { return ascending_order(order); }

Values rewrite(const Site& at) {
  const bool is_flat = !at.has("axis");
  const std::int64_t axis = is_flat ? 0 : at.axis(0);
  const Value x = is_flat ? reshape(at[0], Ints{-1}) : at[0];
  const Value rows = apply(
      "Flatten", {move_axis(x.type() == DataType::boolean ? cast(x, DataType::int32) : x, axis, 0)}, {{"axis", 1}});
  const std::int64_t width = rows.extent(1);
  if (width < 1 || width > widest_row) refuse("opgraft finds unique slices of a fixed size, up to 32 elements");

  Value order;
  for (std::int64_t column = width; column-- > 0;) {
    const Value keys = gather(rows, Constant::scalar(column), 1);
    order = order ? gather(order, ascending_order(gather(keys, order))) : ascending_order(keys);
  }
  const Value sorted = gather(rows, order);
  const Value place = iota(extent_of(x, axis));
  const Value previous = gather(sorted, apply("Max", {place - 1., 0.}));
  const Value repeats = reduce("ReduceMin", cast(equal(sorted, previous), DataType::int32), {1}, false);
  const Value begins = apply("Or", {equal(repeats, 0.), equal(place, 0.)});
  const Value begin_flags = cast(begins, DataType::int32);

  // All that follows is for each row, so that only the last Gathers have a size that depends on the data.
  const Value group = apply("CumSum", {begin_flags, Constant::scalar<std::int64_t>(0)}) - 1.;
  const Value unsorted_group = gather(group, inverse_of(order));
  const Value none = zeros(shape_of(place), DataType::int32);
  const Value sizes = apply("ScatterElements", {none, group, none + 1.}, {{"reduction", "add"}});
  if (at.integer("sorted", 1) != 0) {
    const Value starts = true_positions(begins);
    const Value firsts = gather(order, starts);
    return {gather(x, firsts, axis), firsts, unsorted_group, gather(gather(sizes, group), starts)};
  }
  const Value is_first = gather(begin_flags, inverse_of(order));
  const Value rank = apply("CumSum", {is_first, Constant::scalar<std::int64_t>(0)}) - 1.;
  const Value rank_of_group = apply("ScatterElements", {none, unsorted_group, rank * is_first}, {{"reduction", "add"}});
  const Value firsts = true_positions(is_first);
  return {gather(x, firsts, axis), firsts, gather(rank_of_group, unsorted_group),
          gather(gather(sizes, unsorted_group), firsts)};
}

const Registered rule({
    .name = "unique",
    .operators = "Unique",
    .check = if_unlisted,
    .rewrite = rewrite,
    .examples =
        {{17,
          R"((int64[N,4] x) => (y, first, inverse, count) { y, first, inverse, count = Unique<sorted = `0|1`>(x) })"},
         {17,
          R"((int32[`k:60,2|2,60`] i) => (y, first, inverse, count) { x = Cast<to = 1>(i)  y, first, inverse, count = Unique<axis = `k:0|-1`, sorted = `0|1`>(x) })"}},
});

}  // namespace
}  // namespace opgraft::lowering::unique_rule
