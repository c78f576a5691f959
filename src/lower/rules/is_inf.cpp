// An infinity is beyond the greatest float.
#include <limits>

#include "lower/rule.hpp"

namespace opgraft::lowering::is_inf_rule {
namespace {

Values rewrite(const Site& at) {
  const double greatest = std::numeric_limits<float>::max();
  const bool positive = at.integer("detect_positive", 1) != 0;
  const bool negative = at.integer("detect_negative", 1) != 0;
  if (positive && negative) return {less(greatest, apply("Abs", {at[0]}))};
  if (positive || negative) return {positive ? less(greatest, at[0]) : less(at[0], -greatest)};
  return {zeros(shape_of(at[0]), DataType::boolean)};
}

const Registered rule({
    .name = "is_inf",
    .operators = "IsInf",
    .check = if_unlisted,
    .rewrite = rewrite,
    .examples =
        {{17,
          R"((float[N,6] a, int32[N,6] b) => (y) { f = Cast<to = 1>(b)  x = Div(a, f)  y = IsInf<detect_positive = `0|1`, detect_negative = `0|1`>(x) })"}},
    .in_float32 = true,
});

}  // namespace
}  // namespace opgraft::lowering::is_inf_rule
