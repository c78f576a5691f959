// CastLike(x, y) = Cast(x) to y's type.
#include "lower/rule.hpp"

namespace opgraft::lowering::cast_like_rule {
namespace {

Finding check(const Site& at) { return at.release().major >= 10 ? Finding::visit_only() : at.unlisted(); }

Values rewrite(const Site& at) { return {cast(at[0], at[1].known_type())}; }

const Registered rule({
    .name = "cast_like",
    .operators = "CastLike",
    .check = check,
    .rewrite = rewrite,
    .examples = {{17, R"((float[N,3] x, `float16|int32|float`[1] like) => (y) { y = CastLike(x, like) })"}},
    .stage = Stage::own_types,
});

}  // namespace
}  // namespace opgraft::lowering::cast_like_rule
