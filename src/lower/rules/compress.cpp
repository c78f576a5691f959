// Compress gathers the positions at which its condition holds.
#include "lower/rule.hpp"

namespace opgraft::lowering::compress_rule {
namespace {

Values rewrite(const Site& at) {
  const Value chosen = true_positions(at[1]);
  return {at.has("axis") ? gather(at[0], chosen, at.axis(0)) : gather(reshape(at[0], Ints{-1}), chosen)};
}

const Registered rule({
    .name = "compress",
    .operators = "Compress",
    .check = if_unlisted,
    .rewrite = rewrite,
    .examples = {{17, R"((float[N,N] x, bool[N] c) => (y) { y = Compress`<axis = 0>|<axis = -1>|`(x, c) })"}},
});

}  // namespace
}  // namespace opgraft::lowering::compress_rule
