// GroupNormalization standardises each group of channels as one row. Its scale and bias are for each group in opset
// 18, and for each channel from 21.
#include "lower/rule.hpp"
#include "lower/statistics.hpp"

namespace opgraft::lowering::group_norm_rule {
namespace {

Finding check(const Site& at) { return at.unlisted() | at.gap("group_norm_scale", at.opset() < 21); }

Values rewrite(const Site& at) {
  const Value x = at[0];
  const Value rows = apply("Reshape", {x, Ints{0, at.integer("num_groups"), -1}});
  const Value values = standardize(rows, {2}, at.real("epsilon", 1e-5F)).values;
  if (at.opset() < 21) return {reshape(values * along(at[1], 1, 3) + along(at[2], 1, 3), shape_of(x))};
  return {reshape(values, shape_of(x)) * along(at[1], 1, x.rank()) + along(at[2], 1, x.rank())};
}

const Registered rule({
    .name = "group_norm",
    .operators = "GroupNormalization",
    .check = check,
    .rewrite = rewrite,
    .examples =
        {{21,
          R"((float[N,6,`M|3,4`] x, float[6] w, float[6] b) => (y) { y = GroupNormalization<num_groups = `2|3`>(x, w, b) })"}},
    .in_float32 = true,
});

}  // namespace
}  // namespace opgraft::lowering::group_norm_rule
