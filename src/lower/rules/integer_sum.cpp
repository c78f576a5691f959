// An exact sum of integers is the last of Accumulate's running sums. Shapes are summed exactly, and counts are small.
#include <algorithm>

#include "lower/driver.hpp"

namespace opgraft::lowering::integer_sum_rule {
namespace {

bool counts_truths(Value x) {
  const Node* cast = x.driver().producer(x, "Cast");
  return cast != nullptr && x.driver().value(cast->input(0)).type() == DataType::boolean;
}

Finding check(const Site& at) {
  const bool is_integer = at[0].type() == DataType::int32 || at[0].type() == DataType::int64;
  if (!is_integer || !at[0].has_rank() || at[0].rank() == 0 || at.driver().is_in_body()) return {};
  const bool has_axes =
      at[1] ? at[1].constant() != nullptr && !at[1].ints().empty() : at.integer("noop_with_empty_axes") == 0;
  return at.gap("integer_sum", has_axes && at.driver().is_data(at[0]) && !counts_truths(at[0]));
}

Values rewrite(const Site& at) {
  const Ints axes = at[1] ? at[1].ints() : axes_between(0, at[0].rank());
  Value x = at[0];
  for (const std::int64_t axis : axes) {
    // The running sums of an empty axis have no last one.
    if (x.extent(axis) < 1) x = apply("Pad", {x, Ints{0, 1}, at.is("ReduceSum") ? 0. : 1., Ints{axis}});
    x = gather(graft("Accumulate", {x},
                     {{"axis", x.axis(axis)}, {"operation", at.is("ReduceSum") ? "sum" : "product"}, {"reverse", 1}}),
               Ints{0}, axis);
  }
  return {at.integer("keepdims", 1) != 0 ? x : squeeze(x, axes)};
}

const Registered rule({
    .name = "integer_sum",
    .operators = "ReduceProd ReduceSum",
    .check = check,
    .rewrite = rewrite,
    .examples =
        {{18,
          R"((`int32|int64`[`k:N,3|N,0|2,2`,2] x) => (y) <int64[2] axes = {`-2,0|2,1`}> { y = Reduce`k:Sum|Sum|Prod`<keepdims = `0|1`>(x`, axes|`) })"}},
});

}  // namespace
}  // namespace opgraft::lowering::integer_sum_rule
