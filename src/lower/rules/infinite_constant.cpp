// A comparison with an infinity is one with the greatest float. One that is chosen is made at run time, as ±1 / 0.
#include <algorithm>
#include <cmath>
#include <limits>

#include "lower/rule.hpp"

namespace opgraft::lowering::infinite_constant_rule {
namespace {

bool is_infinity(Value value) { return std::isinf(value.single_real().value_or(0)); }

Finding check(const Site& at) { return at.gap("infinite_constant", std::ranges::any_of(at.inputs(), is_infinity)); }

Values rewrite(const Site& at) {
  if (at.is("Equal") && !is_infinity(at[1])) return at.again({at[1], at[0]});
  const std::int64_t rank = at.output().rank();
  const Value infinity = is_infinity(at[1]) ? at[1] : at[2];
  const double sign = infinity.floats().front() > 0 ? 1 : -1;
  if (at.is("Equal")) {
    const Value x = with_rank(cast(at[0], DataType::float32), rank);
    const double greatest = std::numeric_limits<float>::max();
    return {sign > 0 ? less(greatest, x) : less(x, -greatest)};
  }
  const Value is_finite = is_infinity(at[1]) ? apply("Not", {at[0]}) : at[0];
  const Value finite = is_infinity(at[1]) ? at[2] : at[1];
  return {with_rank(where(is_finite, finite, sign) / cast(is_finite, infinity.type()), rank)};
}

const Registered rule({
    .name = "infinite_constant",
    .operators = "Equal Where",
    .check = check,
    .rewrite = rewrite,
    .examples = {{19, R"((float[N,4] x, bool[N,4] c) => (w, y) <float one = {`inf|-inf`}, float other = {`inf|-inf`}> {
                    w = Where(c, `x, one|one, x|one, other`)  y = Equal(`w, other|other, w`) })"},
                 {20, R"((bool[N,2] shown, float[N,2] x) => (y) <float hidden = {-inf}, float zero = {0}> {
                    mask = Where(shown, zero, hidden)  scores = Add(x, mask)  p = Softmax(scores)
                    is_empty = IsNaN(p)  y = Where(is_empty, zero, p) })"}},
});

}  // namespace
}  // namespace opgraft::lowering::infinite_constant_rule
