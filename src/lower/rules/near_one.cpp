// log(1 + x) and exp(x) - 1 lose a small x to the 1, so there they are the first terms of their series.
#include "lower/rule.hpp"

namespace opgraft::lowering::near_one_rule {
namespace {

Values rewrite(const Site& at) {
  const Value x = at[0];
  const bool is_log = at.is("Log1p");
  const Value series = x * (x * (x * (is_log ? 1. / 3 : 1. / 6) + (is_log ? -0.5 : 0.5)) + 1.);
  return {where(less(apply("Abs", {x}), 0.02), series, is_log ? apply("Log", {x + 1.}) : apply("Exp", {x}) - 1.)};
}

const Registered rule({
    .name = "near_one",
    .operators = "Expm1 Log1p",
    .check = if_unlisted,
    .rewrite = rewrite,
    .examples =
        {{29,
          R"((float[N,6] x) => (y) <float k = {`s:0.4|1e-6`}> { s = Mul(x, k)  r = `k:Log1p|Expm1`(s)  y = Div(r, k) })",
          R"((float[N,6] x) => (y) <double k = {`s:0.4|1e-6`}, double one = {1}> { d = Cast<to = 11>(x)  s = Mul(d, k)
                    `k:a = Add(s, one)  r = Log(a)|e = Exp(s)  r = Sub(e, one)`  q = Div(r, k)  y = Cast<to = 1>(q) })"}},
    .in_float32 = true,
});

}  // namespace
}  // namespace opgraft::lowering::near_one_rule
