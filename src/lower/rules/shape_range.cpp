// Shape with start and end is a slice of the whole shape.
#include "lower/rule.hpp"

namespace opgraft::lowering::shape_range_rule {
namespace {

Finding check(const Site& at) { return at.gap("shape_range", at.has("start") || at.has("end")); }

Values rewrite(const Site& at) { return {shape_of(at[0], at.integer("start"), at.integer("end", INT32_MAX))}; }

const Registered rule({
    .name = "shape_range",
    .operators = "Shape",
    .check = check,
    .rewrite = rewrite,
    .examples =
        {{17,
          R"((float[N,3,M] x) => (y) { y = Shape<`start = 1|end = -1|start = -2, end = 9|start = 0, end = 1`>(x) })"}},
});

}  // namespace
}  // namespace opgraft::lowering::shape_range_rule
