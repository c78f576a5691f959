// Before opset 13 these operators work on all the axes from `axis` as one. And log(softmax(x)) is
// x - m - log(sum(exp(x - m))), which stays finite; Hardmax marks where ArgMax points.
#include "lower/rule.hpp"

namespace opgraft::lowering::softmax_rule {
namespace {

bool spans_several_axes(const Site& at) {
  return at.opset() < 13 && at.integer("axis") != -1 && at.axis(1) != at[0].rank() - 1;
}

bool is_of_vector(const Site& at) { return at.is("Softmax") && at[0].has_rank() && at[0].rank() == 1; }

Finding check(const Site& at) {
  return at.gap("log_softmax", at.is("LogSoftmax")) | at.gap("softmax_flat", spans_several_axes(at)) |
         at.gap("softmax_vector", is_of_vector(at)) | at.unlisted();
}

Values rewrite(const Site& at) {
  const Value x = at[0];
  const std::int64_t axis = at.integer("axis", -1);
  if (spans_several_axes(at)) {
    const Value flat = apply("Flatten", {x}, {{"axis", axis}});
    return {reshape(apply(at.node().op_type, {flat}, {{"axis", -1}}), shape_of(x))};
  }
  if (at.is("Hardmax")) return {equal(positions(x, axis), apply("ArgMax", {x}, {{"axis", axis}}))};
  if (is_of_vector(at)) return {squeeze(apply("Softmax", {unsqueeze(x, {0})}, {{"axis", 1}}), {0})};
  if (at.is("Softmax")) refuse(at.unlisted().reason);
  const Value wide = cast(x, DataType::float32);
  const Value shifted = wide - reduce("ReduceMax", wide, {axis});
  return {shifted - apply("Log", {reduce("ReduceSum", apply("Exp", {shifted}), {axis})})};
}

const Registered rule({
    .name = "softmax",
    .operators = "Hardmax LogSoftmax Softmax",
    .check = check,
    .rewrite = rewrite,
    .examples =
        {{11, R"((float[N,3,4] x) => (y) { y = `Softmax|LogSoftmax|Hardmax``<axis = 0>|<axis = 1>|`(x) })"},
         {13, R"((float[`N|5`] x) => (y) { y = Softmax`<axis = 0>|`(x) })"},
         {13,
          R"((float[N,3,4] x) => (y) <float k = {100}> { s = Mul(x, k)  y = `LogSoftmax|Hardmax`<axis = `0|-1`>(s) })"}},
});

}  // namespace
}  // namespace opgraft::lowering::softmax_rule
