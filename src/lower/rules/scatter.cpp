// Scatters that reduce, or that have more updates than TensorRT's layer takes, go to ScatterAlongAxis and
// ScatterSlices.
#include "lower/rule.hpp"

namespace opgraft::lowering::scatter_rule {
namespace {

std::string_view reduction_of(const Site& at) { return at.word("reduction", {"none", "add", "mul", "max", "min"}); }

bool has_excess_updates(const Site& at) {
  if (!at.is("ScatterElements") || !at[0].has_rank() || !at[1].has_rank()) return false;
  const std::int64_t extent = at[0].extent(at.axis(0));
  return extent >= 0 && at[1].extent(at.axis(0)) > extent;
}

Finding check(const Site& at) {
  return at.gap("scatter_reduction", reduction_of(at) != "none") | at.gap("scatter_extent", has_excess_updates(at)) |
         at.gap("scatter_none", at.is("ScatterND") && at.node().get<std::string>("reduction") == "none") |
         at.unlisted();
}

Values rewrite(const Site& at) {
  if (reduction_of(at) == "none" && !has_excess_updates(at)) return at.pass({}, {"reduction"});
  const DataType type = at[0].type() == DataType::bfloat16 ? DataType::float32 : at[0].known_type();
  const Value data = cast(at[0], type);
  const Value indices = cast(at[1], DataType::int32);
  const Value updates = cast(at[2], type);
  if (at.is("ScatterND")) return {graft("ScatterSlices", {data, indices, updates}, {{"reduction", reduction_of(at)}})};
  return {graft("ScatterAlongAxis", {data, indices, updates}, {{"axis", at.axis(0)}, {"reduction", reduction_of(at)}})};
}

const Registered rule({
    .name = "scatter",
    .operators = "ScatterElements ScatterND",
    .check = check,
    .rewrite = rewrite,
    .examples =
        {{18,
          R"((`t:float|int32|int64`[5,N] x, int64[12,4] i, `t:float|int32|int64`[12,4] u) => (y) { y = ScatterElements<axis = `0|-2`, reduction = "`add|mul|max|min`">(x, i, u) })"},
         {18,
          R"((float[5,N,3] x, int64[12,`k:1|2`] i, float[12,`k:N,3|3`] u) => (y) { y = ScatterND<reduction = "`add|mul|max|min`">(x, i, u) })"},
         {18,
          R"((float[5,3] x, float[2,3] u) => (y) <int64[2,1] i = {-1, 1}> { y = ScatterND<reduction = "none">(x, i, u) })"},
         {18,
          R"((float[5,N] x, float[2,2] u) => (y) <int64[2,2] i = {-1, 1, 0, -2}> { y = ScatterElements(x, i, u) })"},
         {17,
          R"((float[5,3] x, int64[12,3] i) => (y) <int64[2] s = {12,3}> { u = ConstantOfShape(s)  y = ScatterElements(x, i, u) })"}},
});

}  // namespace
}  // namespace opgraft::lowering::scatter_rule
