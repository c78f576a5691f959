// A remainder of floats is x - y * (x / y), with the quotient rounded towards zero. Where it should have the sign of y
// and has the other, y is added.
#include "lower/rule.hpp"

namespace opgraft::lowering::mod_rule {
namespace {

Values rewrite(const Site& at) {
  const Value x = at[0];
  const Value y = at[1];
  if (!x.is_floating()) refuse(at.unlisted().reason);
  const Value size = apply("Abs", {x});
  const Value step = apply("Abs", {y});
  const Value rough = size - apply("Floor", {size / step}) * step;
  // Even an exact quotient may have been rounded up to a whole number. And an infinite y leaves a finite x as it is.
  const Value magnitude = where(less(size, step), size, where(less(rough, 0.), rough + step, rough));
  const Value remainder = where(less(x, 0.), apply("Neg", {magnitude}), magnitude);
  if (at.integer("fmod") != 0) return {remainder};
  const Value signs_differ = apply("And", {less(0., magnitude), apply("Xor", {less(x, 0.), less(y, 0.)})});
  return {where(signs_differ, remainder + y, remainder)};
}

const Registered rule({
    .name = "mod",
    .operators = "Mod",
    .check = if_unlisted,
    .rewrite = rewrite,
    .examples = {{28, R"((`t:float|float16`[N,4] a, `t:float|float16`[4] b) => (y) { y = Mod<fmod = `0|1`>(a, b) })"},
                 {17, R"((int32[N,4] a) => (y) <int32[4] b = {2,-3,3,-2}> { y = Mod<fmod = `0|1`>(a, b) })"}},
    .in_float32 = true,
});

}  // namespace
}  // namespace opgraft::lowering::mod_rule
