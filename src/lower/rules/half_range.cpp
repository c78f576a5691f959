// A Range in half precision counts in float32.
#include "lower/rule.hpp"

namespace opgraft::lowering::half_range_rule {
namespace {

Finding check(const Site& at) { return at[0].is_floating() ? at.unlisted() : Finding(); }

Values rewrite(const Site& at) { return at.again(at.inputs()); }

const Registered rule({
    .name = "half_range",
    .operators = "Range",
    .check = check,
    .rewrite = rewrite,
    .examples = {{27, R"((float[N] x) => (y) <float16 start = {0}, float16 step = {14336}, int64 zero = {0}> {
                    s = Shape(x)  n = Gather(s, zero)  end = Cast<to = 10>(n)  y = Range(start, end, step) })"}},
    .in_float32 = true,
});

}  // namespace
}  // namespace opgraft::lowering::half_range_rule
