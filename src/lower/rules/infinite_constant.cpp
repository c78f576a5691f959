// A comparison with an infinity is one with the greatest float. One that is chosen passes through a plugin, behind
// which TensorRT's compiler cannot see it. Before a Softmax, 1e38 hides a score as well.
#include <cmath>
#include <limits>

#include "lower/driver.hpp"

namespace opgraft::lowering::infinite_constant_rule {
namespace {

bool is_infinity(Value value) {
  const bool is_number = value.is_floating() && value.constant() != nullptr && value.constant()->size() == 1;
  return is_number && std::isinf(value.floats().front());
}

Finding check(const Site& at) {
  const bool may_choose = !at.driver().target().has_attention && !at.driver().is_in_body();
  return at.gap("infinite_constant", (at.is("Equal") || may_choose) && (is_infinity(at[1]) || is_infinity(at[2])));
}

Values rewrite(const Site& at) {
  if (at.is("Equal")) {
    const Value x = with_rank(cast(at[0], DataType::float32), at.output().rank());
    const double greatest = std::numeric_limits<float>::max();
    return {at[1].floats().front() > 0 ? less(greatest, x) : less(x, -greatest)};
  }
  const auto hidden = [](Value x) {
    return is_infinity(x) ? reshape(graft("Accumulate", {reshape(x, Ints{1})}, {{"axis", 0}}), x.dims()) : x;
  };
  return at.again({at[0], hidden(at[1]), hidden(at[2])});
}

const Registered rule({
    .name = "infinite_constant",
    .operators = "Equal Where",
    .check = check,
    .rewrite = rewrite,
    .examples = {{19, R"((float[N,4] x, bool[N,4] c) => (w, y) <float one = {`inf|-inf`}, float other = {`inf|-inf`}> {
                    w = Where(c, `x, one|one, x`)  y = Equal(w, other) })"}},
});

}  // namespace
}  // namespace opgraft::lowering::infinite_constant_rule
