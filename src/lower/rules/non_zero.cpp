// NonZero finds the same elements in truth values as in their numbers.
#include "lower/driver.hpp"

namespace opgraft::lowering::non_zero_rule {
namespace {

Finding check(const Site& at) {
  return at.gap("non_zero_input", at[0].type() == DataType::boolean && !at.driver().is_computed(at[0]));
}

Values rewrite(const Site& at) { return at.again({cast(at[0], DataType::float32)}); }

const Registered rule({
    .name = "non_zero",
    .operators = "NonZero",
    .check = check,
    .rewrite = rewrite,
    .examples = {{17, R"((bool[N,3] x) => (y) { y = NonZero(x) })"}},
});

}  // namespace
}  // namespace opgraft::lowering::non_zero_rule
