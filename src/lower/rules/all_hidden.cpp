// Attention finds a row that its mask hides altogether by comparing the row's greatest element with -inf. That is a
// row with nothing but -inf.
#include <cmath>
#include <limits>

#include "lower/driver.hpp"

namespace opgraft::lowering::all_hidden_rule {
namespace {

Finding check(const Site& at) {
  const bool is_infinite = at[1].is_floating() && at[1].constant() != nullptr && at[1].floats() == Floats{-INFINITY};
  return at.gap("all_hidden", is_infinite && at.driver().producer(at[0], "ReduceMax") != nullptr);
}

Values rewrite(const Site& at) {
  Driver& driver = at.driver();
  const Site greatest(driver, *driver.producer(at[0], "ReduceMax"), at.opset());
  const Value x = cast(greatest[0], DataType::float32);
  Ints axes = greatest[1] ? greatest[1].ints() : greatest.node().get<Ints>("axes").value_or(Ints());
  if (axes.empty()) axes = axes_between(0, x.rank());
  const Value is_hidden = cast(less(x, std::numeric_limits<float>::lowest()), DataType::float32);
  const Value all = reduce("ReduceMin", is_hidden, axes, greatest.integer("keepdims", 1) != 0);
  return {with_rank(less(0., all), at.output().rank())};
}

const Registered rule({
    .name = "all_hidden",
    .operators = "Equal",
    .check = check,
    .rewrite = rewrite,
    .examples = {{18, R"((bool[N,2] shown, float[N,2] x) => (y) <float hidden = {-inf}, int64[1] axes = {-1}> {
                    mask = Where(shown, x, hidden)  greatest = ReduceMax<keepdims = `0|1`>(mask, axes)  y = Equal(greatest, hidden) })"}},
});

}  // namespace
}  // namespace opgraft::lowering::all_hidden_rule
