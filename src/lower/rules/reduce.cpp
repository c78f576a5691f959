// Reductions name their axes, and over none they are the function of each element that they would have summed.
// TensorRT reduces integers only by sum, product, least and greatest, of which the others are made.
#include "lower/rule.hpp"

namespace opgraft::lowering::reduce_rule {
namespace {

bool has_no_axes(const Site& at) { return !at[1] || (at[1].is_static() && at[1].dims() == Dims{0}); }

bool reduces_nothing(const Site& at) {
  return (at[0].has_rank() && at[0].rank() == 0) || (at.integer("noop_with_empty_axes") != 0 && has_no_axes(at));
}

Finding check(const Site& at) {
  const bool has_axes_input = at.opset() >= 18 && at[1] && !at.is("ReduceSum") && !at.is("ReduceLogSum");
  return at.gap("reduce_nothing", reduces_nothing(at) || (at[1] && has_no_axes(at))) |
         at.gap("reduce_axes", has_axes_input) | at.unlisted();
}

Values rewrite(const Site& at) {
  if (!at.unlisted() && !reduces_nothing(at) && !has_no_axes(at)) return at.pass();
  const Value x = at[0];
  const Ints axes = reduces_nothing(at) ? Ints() : has_no_axes(at) ? axes_between(0, x.rank()) : at[1].ints();
  const bool keeps_axes = at.integer("keepdims", 1) != 0;
  const auto sum = [&](Value terms) { return reduce("ReduceSum", terms, axes, keeps_axes); };
  const auto of_floats = [&](std::string_view op_type, Value y) {
    return apply(op_type, {y.is_floating() ? y : cast(y, DataType::float32)});
  };
  if (at.is("ReduceL1")) return {sum(apply("Abs", {x}))};
  if (at.is("ReduceSumSquare")) return {sum(x * x)};
  if (at.is("ReduceL2")) return {of_floats("Sqrt", sum(x * x))};
  if (at.is("ReduceLogSum")) return {of_floats("Log", sum(x))};
  if (at.is("ReduceMean") && !x.is_floating() && !axes.empty()) {
    return {sum(x) / cast(reduce("ReduceProd", gather(shape_of(x), axes), {0}, false), x.known_type())};
  }
  if (at.unlisted() && !axes.empty() && at[1]) refuse(at.unlisted().reason);
  return {reduce(at.node().op_type, x, axes, keeps_axes)};
}

const Registered rule({
    .name = "reduce",
    .operators = "ReduceL1 ReduceL2 ReduceLogSum ReduceMax ReduceMean ReduceMin ReduceProd ReduceSum ReduceSumSquare",
    .check = check,
    .rewrite = rewrite,
    .examples =
        {{18,
          R"((float[N,3,4] x) => (y) <int64[`k:1|2`] axes = {`k:-1|0,2`}> { y = Reduce`Mean|Max|Min|Prod|L1|L2|SumSquare`<keepdims = `0|1`>(x, axes) })"},
         {18, R"((float[N,3] x) => (y) { y = Reduce`Sum|Max|Mean|L1|SumSquare`<noop_with_empty_axes = 1>(x) })"},
         {18,
          R"((float[N,3] x) => (y) <int64[0] axes = {}> { y = Reduce`Sum|Max`<noop_with_empty_axes = `0|1`>(x, axes) })"},
         {13, R"((int32[N,4] x) => (y) { y = Reduce`Mean|L1|SumSquare`<axes = [1], keepdims = `0|1`>(x) })"}},
});

}  // namespace
}  // namespace opgraft::lowering::reduce_rule
