// A Constant's value_int or value_ints is its value.
#include "lower/rule.hpp"

namespace opgraft::lowering::constant_rule {
namespace {

Finding check(const Site& at) { return at.gap("constant_int", at.has("value_int") || at.has("value_ints")); }

Values rewrite(const Site& at) { return {at.constant(Constant::list(at.output().ints()))}; }

const Registered rule({
    .name = "constant",
    .operators = "Constant",
    .check = check,
    .rewrite = rewrite,
    .examples = {{17,
                  R"((int64[N,3] x) => (y) { k = Constant<`value_int = 7|value_ints = [4,5,6]`>()  y = Add(x, k) })"}},
});

}  // namespace
}  // namespace opgraft::lowering::constant_rule
