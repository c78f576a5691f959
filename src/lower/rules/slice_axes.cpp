// A Slice without axes slices the first ones.
#include "lower/rule.hpp"

namespace opgraft::lowering::slice_axes_rule {
namespace {

Finding check(const Site& at) {
  const bool slices_all = at[0].has_rank() && at[1].has_rank() && at[1].dims() == Dims{at[0].rank()};
  return at.gap("slice_axes", !at[3] && (at[4] || !slices_all));
}

Values rewrite(const Site& at) {
  if (at[1].extent(0) < 0) refuse("the number of axes that it slices is unknown", "give it axes");
  return at.again(values_of({at[0], at[1], at[2], axes_between(0, at[1].extent(0)), at[4]}));
}

const Registered rule({
    .name = "slice_axes",
    .operators = "Slice",
    .check = check,
    .rewrite = rewrite,
    .examples =
        {{17,
          R"((float[N,4,3] x) => (y) <int64[1] a = {1}, int64[1] b = {9223372036854775807}, int64[1] s = {2}> { y = Slice(x, a, b`, "", s|`) })"},
         {9, R"((float[N,4,3] x) => (y) { y = Slice<starts = [1,0], ends = [4,-1]>(x) })"}},
});

}  // namespace
}  // namespace opgraft::lowering::slice_axes_rule
