// Clip is Max and then Min, so that crossed bounds give the upper one.
#include "lower/rule.hpp"

namespace opgraft::lowering::clip_rule {
namespace {

Finding check(const Site& at) {
  const bool is_fixed = at[1].constant() != nullptr && at[2].constant() != nullptr;
  return at.gap("clip_crossed", is_fixed && at[1].floats() > at[2].floats());
}

Values rewrite(const Site& at) { return {apply("Min", {apply("Max", {at[0], at[1]}), at[2]})}; }

const Registered rule({
    .name = "clip",
    .operators = "Clip",
    .check = check,
    .rewrite = rewrite,
    .examples = {{17,
                  R"((float[N,4] x) => (y) <float low = {`1|-1`}, float high = {0.5}> { y = Clip(x, low, high) })"}},
});

}  // namespace
}  // namespace opgraft::lowering::clip_rule
