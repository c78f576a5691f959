// Step t of a sequence of length n is read from n - 1 - t, and from t once that is past the end.
#include "lower/rule.hpp"

namespace opgraft::lowering::reverse_sequence_rule {
namespace {

Values rewrite(const Site& at) {
  const Value x = at[0];
  const std::int64_t time_axis = x.axis(at.integer("time_axis"));
  const Value step = positions(x, time_axis);
  const Value length = along(at[1], x.axis(at.integer("batch_axis", 1)), x.rank());
  const Value source = where(less(step, length), length - 1. - step, step);
  return {apply("GatherElements", {x, expand(source, shape_of(x))}, {{"axis", time_axis}})};
}

const Registered rule({
    .name = "reverse_sequence",
    .operators = "ReverseSequence",
    .check = if_unlisted,
    .rewrite = rewrite,
    .examples =
        {{17,
          R"((float[`k:N,3|3,N`,2] x) => (y) <int64[3] n = {5,1,3}> { y = ReverseSequence<time_axis = `k:0|1`, batch_axis = `k:1|0`>(x, n) })"}},
});

}  // namespace
}  // namespace opgraft::lowering::reverse_sequence_rule
