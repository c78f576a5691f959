// An exact sum or product of integers is the last of Accumulate's, and the greatest or least is the first of Sort's.
// Shapes are reduced exactly, and counts are small.
#include <algorithm>

#include "lower/driver.hpp"

namespace opgraft::lowering::integer_reduction_rule {
namespace {

bool counts_truths(Value x) {
  const Node* cast = x.driver().producer(x, "Cast");
  return cast != nullptr && x.driver().value(cast->input(0)).type() == DataType::boolean;
}

Finding check(const Site& at) {
  const bool is_integer = at[0].type() == DataType::int32 || at[0].type() == DataType::int64;
  if (!is_integer || !at[0].has_rank() || at[0].rank() == 0 || at.driver().is_in_body()) return {};
  // The product of a few inputs is usually the size of a shape, which must stay on the host.
  if (at.is("ReduceProd") && at[0].rank() == 1) return {};
  const bool has_axes =
      at[1] ? at[1].constant() != nullptr && !at[1].ints().empty() : at.integer("noop_with_empty_axes") == 0;
  return at.gap("integer_reduction", has_axes && at.driver().is_data(at[0]) && !counts_truths(at[0]));
}

Value reduced(const Site& at, Value x, std::int64_t axis) {
  if (at.is("ReduceMax") || at.is("ReduceMin")) {
    return graft_all("Sort", {x}, {{"axis", axis}, {"descending", at.is("ReduceMax")}, {"k", 1}}, 2).front();
  }
  // The running sums of an empty axis have no last one.
  if (x.extent(axis) < 1) x = apply("Pad", {x, Ints{0, 1}, at.is("ReduceSum") ? 0. : 1., Ints{axis}});
  const Value running =
      graft("Accumulate", {x}, {{"axis", axis}, {"operation", at.is("ReduceSum") ? "sum" : "product"}, {"reverse", 1}});
  return gather(running, Ints{0}, axis);
}

Values rewrite(const Site& at) {
  const Ints axes = at[1] ? at[1].ints() : axes_between(0, at[0].rank());
  Value x = at[0];
  for (const std::int64_t axis : axes) x = reduced(at, x, x.axis(axis));
  return {at.integer("keepdims", 1) != 0 ? x : squeeze(x, axes)};
}

const Registered rule({
    .name = "integer_reduction",
    .operators = "ReduceMax ReduceMin ReduceProd ReduceSum",
    .check = check,
    .rewrite = rewrite,
    .examples =
        {{18,
          R"((`int32|int64`[`k:N,3|N,0|2,2|N,3|N,3`,2] x) => (y) <int64[2] axes = {`-2,0|2,1`}> { y = Reduce`k:Sum|Sum|Prod|Max|Min`<keepdims = `0|1`>(x`, axes|`) })"}},
});

}  // namespace
}  // namespace opgraft::lowering::integer_reduction_rule
