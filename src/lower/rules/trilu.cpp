// Trilu keeps the elements on one side of a diagonal, and writes zeros for the rest.
#include "lower/rule.hpp"

namespace opgraft::lowering::trilu_rule {
namespace {

Finding check(const Site& at) {
  return at.gap("trilu_default", !at.has("upper")) | at.gap("trilu_infinite") | at.unlisted();
}

Values rewrite(const Site& at) {
  const Value x = at[0];
  Value diagonal = iota(extent_of(x, -1)) - unsqueeze(iota(extent_of(x, -2)), {1});
  if (at[1]) diagonal = diagonal - at[1];
  return {where(at.integer("upper", 1) != 0 ? less(diagonal, 0.) : less(0., diagonal), 0., x)};
}

const Registered rule({
    .name = "trilu",
    .operators = "Trilu",
    .check = check,
    .rewrite = rewrite,
    .examples =
        {{17,
          R"((`float|int64`[`N,M|2,3,N,4`] x) => (y) <int64 k = {`-1|2`}> { y = Trilu`<upper = 0>|<upper = 1>|`(x`, k|`) })"},
         {17,
          R"((float[N,N] x) => (y) <float zero = {0}> { infinite = Div(x, zero)  y = Trilu<upper = 1>(infinite) })"}},
});

}  // namespace
}  // namespace opgraft::lowering::trilu_rule
