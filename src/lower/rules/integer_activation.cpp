// TensorRT's activations take floats only. On integers they are comparisons.
#include "lower/rule.hpp"

namespace opgraft::lowering::integer_activation_rule {
namespace {

Values rewrite(const Site& at) {
  const Value x = at[0];
  if (x.is_floating()) refuse(at.unlisted().reason);
  if (at.is("Relu")) return {apply("Max", {x, 0.})};
  if (at.is("Sign")) return {apply("Clip", {x, -1., 1.})};
  return {where(less(x, 0.), x * at[1], x)};
}

const Registered rule({
    .name = "integer_activation",
    .operators = "PRelu Relu Sign",
    .check = if_unlisted,
    .rewrite = rewrite,
    .examples = {{17, R"((int32[N,6] x) => (y) { y = `Relu|Sign`(x) })"}},
});

}  // namespace
}  // namespace opgraft::lowering::integer_activation_rule
