// Gelu(x) = x * (1 + erf(x / sqrt 2)) / 2, in the order of nodes that TensorRT's optimiser fuses into a product.
#include <numbers>

#include "lower/rule.hpp"

namespace opgraft::lowering::gelu_rule {
namespace {

Values rewrite(const Site& at) {
  const Value x = at[0];
  if (at.word("approximate", {"none", "tanh"}) == "none")
    return {x * (apply("Erf", {x / std::numbers::sqrt2}) + 1.) * 0.5};
  const double factor = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  return {x * (apply("Tanh", {(x + apply("Pow", {x, 3.}) * 0.044715) * factor}) + 1.) * 0.5};
}

const Registered rule({
    .name = "gelu",
    .operators = "Gelu",
    .check = if_unlisted,
    .rewrite = rewrite,
    .examples = {{20, R"((`float|float16`[N,8] x) => (y) { y = Gelu<approximate = "`none|tanh`">(x) })"}},
});

}  // namespace
}  // namespace opgraft::lowering::gelu_rule
