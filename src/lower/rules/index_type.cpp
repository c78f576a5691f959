// From opset 29 these operators take int32 indices too.
#include "lower/rule.hpp"

namespace opgraft::lowering::index_type_rule {
namespace {

Finding check(const Site& at) { return at.gap("index_type", at[1].type() == DataType::int32); }

Values rewrite(const Site& at) { return at.again({at[0], cast(at[1], DataType::int64), at[2]}); }

const Registered rule({
    .name = "index_type",
    .operators = "GatherND ScatterND",
    .check = check,
    .rewrite = rewrite,
    .examples = {{29, R"((float[5,N,3] x, int32[6,2] i) => (y) { y = GatherND(x, i) })",
                  R"((float[5,N,3] x, int32[6,2] i) => (y) { j = Cast<to = 7>(i)  y = GatherND(x, j) })"}},
});

}  // namespace
}  // namespace opgraft::lowering::index_type_rule
