// The index of the greatest is the least position at which the greatest stands.
#include "lower/rule.hpp"

namespace opgraft::lowering::arg_max_rule {
namespace {

Finding check(const Site& at) {
  return at.gap("arg_axis", at[0].has_rank() && (at[0].rank() == 1 || at.axis(0) < at[0].rank() - 4)) | at.unlisted();
}

Values rewrite(const Site& at) {
  const Value x = at[0];
  const std::int64_t axis = at.axis(0);
  const bool keeps_axis = at.integer("keepdims", 1) != 0;
  const Value is_best = equal(x, reduce(at.is("ArgMax") ? "ReduceMax" : "ReduceMin", x, {axis}));
  if (at.integer("select_last_index") != 0)
    return {reduce("ReduceMax", where(is_best, positions(x, axis), 0.), {axis}, keeps_axis)};
  return {reduce("ReduceMin", where(is_best, positions(x, axis), extent_of(x, axis) - 1.), {axis}, keeps_axis)};
}

const Registered rule({
    .name = "arg_max",
    .operators = "ArgMax ArgMin",
    .check = check,
    .rewrite = rewrite,
    .examples =
        {{17,
          R"((`int32[N,20]|float[N]|float[N,2,2,2,2]` x) => (y) { y = Arg`Max|Min`<axis = `0|-1`, keepdims = `0|1`, select_last_index = `0|1`>(x) })"},
         {17,
          R"((int32[`N,M|N,300|3000,N`] x) => (y) { f = Cast<to = 1>(x)  y = Arg`Max|Min`<axis = `0|1`, select_last_index = `0|1`>(f) })"}},
});

}  // namespace
}  // namespace opgraft::lowering::arg_max_rule
