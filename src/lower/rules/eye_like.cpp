// EyeLike is one where the column less the row is k.
#include "lower/rule.hpp"

namespace opgraft::lowering::eye_like_rule {
namespace {

Values rewrite(const Site& at) {
  return {equal(positions(at[0], 1) - positions(at[0], 0), static_cast<double>(at.integer("k")))};
}

const Registered rule({
    .name = "eye_like",
    .operators = "EyeLike",
    .check = if_unlisted,
    .rewrite = rewrite,
    .examples = {{17, R"((float[N,M] x) => (y) { y = EyeLike<k = `0|-1|2``, dtype = 7|`>(x) })"}},
});

}  // namespace
}  // namespace opgraft::lowering::eye_like_rule
