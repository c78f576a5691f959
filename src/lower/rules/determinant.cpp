// Det is Determinant on a flat batch of matrices.
#include "lower/rule.hpp"

namespace opgraft::lowering::determinant_rule {
namespace {

Values rewrite(const Site& at) {
  const Value x = at[0];
  const Value matrices = reshape(x, concat({Ints{-1}, shape_of(x, x.rank() - 2)}));
  return {reshape(graft("Determinant", {matrices}), shape_of(x, 0, x.rank() - 2))};
}

const Registered rule({
    .name = "determinant",
    .operators = "Det",
    .check = if_unlisted,
    .rewrite = rewrite,
    .examples = {{17, R"((float[`3,3|N,4,4|2,N,2,2`] x) => (y) { y = Det(x) })"}},
    .in_float32 = true,
});

}  // namespace
}  // namespace opgraft::lowering::determinant_rule
