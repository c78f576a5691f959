// The greatest K are the first K of a sort.
#include "lower/rule.hpp"

namespace opgraft::lowering::top_k_rule {
namespace {

constexpr std::int64_t greatest_k = 3840;

Finding check(const Site& at) {
  const std::int64_t k = at[1].constant() != nullptr ? at[1].ints().at(0) : 1;
  return at.gap("top_k_limit", k < 1 || k > greatest_k) |
         at.gap("top_k_axis", at[0].has_rank() && at.axis(-1) < at[0].rank() - 4) | at.unlisted();
}

Values rewrite(const Site& at) {
  // A sorted result is one of the orders that an unsorted one may have.
  if (at.integer("sorted", 1) == 0) return at.again(at.inputs(), {{"sorted", 1}});
  const std::int64_t axis = at.axis(-1);
  const std::int64_t k = at[1].constant() != nullptr ? at[1].ints().at(0) : 0;
  const Value x = at[0].type() == DataType::bfloat16 ? cast(at[0], DataType::float32) : at[0];
  Values sorted = graft_all("Sort", {x}, {{"axis", axis}, {"descending", at.integer("largest", 1)}, {"k", k}}, 2);
  for (Value& each : sorted) each = k > 0 ? each : slice_between(each, axis, Ints{0}, at[1]);
  return sorted;
}

const Registered rule({
    .name = "top_k",
    .operators = "TopK",
    .check = check,
    .rewrite = rewrite,
    .examples =
        {{17, R"((float[2,5000] x) => (v, i) <int64[1] k = {`3841|5000`}> { v, i = TopK<largest = `0|1`>(x, k) })"},
         {17,
          R"((`int32|int64`[N,M] x) => (v, i) <int64[1] k = {3}> { v, i = TopK<axis = `0|1`, largest = `0|1`>(x, k) })"},
         {17,
          R"((float[3,N] x) => (v, i) <int64[1] one = {1}> { s = Shape(x)  k = Gather(s, one)  v, i = TopK(x, k) })"},
         {17, R"((float[N,2,2,2,2] x) => (v, i) <int64[1] k = {2}> { v, i = TopK<axis = 0>(x, k) })"}},
});

}  // namespace
}  // namespace opgraft::lowering::top_k_rule
