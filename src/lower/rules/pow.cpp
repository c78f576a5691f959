// A power of integers is exact by repeated squaring. Any other is taken in one floating-point type.
#include "lower/rule.hpp"

namespace opgraft::lowering::pow_rule {
namespace {

Finding check(const Site& at) {
  return at.gap("pow_types", at[0].type() != at[1].type() && at[0].type() != DataType::undefined &&
                                 at[1].type() != DataType::undefined) |
         at.unlisted();
}

Value integer_power(Value base, Value exponent) {
  // Beyond this many bits of exponent, every base but -1, 0 and 1 overflows. Those care for its parity alone.
  constexpr int bits = 6;
  const Value parity = apply("Mod", {exponent, 2.});
  Value remaining = apply("Min", {apply("Abs", {exponent}), parity + ((1 << bits) - 2)});
  Value square = base;
  Value result = base * 0. + 1.;
  for (int bit = 0; bit < bits; ++bit) {
    result = where(equal(apply("Mod", {remaining, 2.}), 1.), result * square, result);
    remaining = remaining / 2.;
    if (remaining.constant() != nullptr && remaining.ints() == Ints{0}) break;
    square = square * square;
  }
  return where(apply("And", {less(exponent, 0.), less(1., apply("Abs", {base}))}), 0., result);
}

Values rewrite(const Site& at) {
  const DataType type = at[0].known_type();
  if (at[0].is_floating()) return {apply("Pow", {at[0], cast(at[1], type)})};
  if (!at[1].is_floating()) return {integer_power(at[0], cast(at[1], type))};
  // The GPU's powers are not exact, and a whole one just below its value would be cut to the number before.
  const Value exponent = cast(at[1], DataType::float32);
  const Value real = cast(apply("Pow", {cast(at[0], DataType::float32), exponent}) * 1.000001, type);
  return {where(equal(apply("Floor", {exponent}), exponent), integer_power(at[0], cast(exponent, type)), real)};
}

const Registered rule({
    .name = "pow",
    .operators = "Pow",
    .check = check,
    .rewrite = rewrite,
    .examples =
        {{17, R"((`float|int32|int64`[N,4] x) => (y) <`int32|int64|float`[4] n = {0,1,2,`3|13`}> { y = Pow(x, n) })"},
         {17, R"((int64[N,4] x) => (y) <int64 n = {`2|5`}> { y = Pow(x, n) })"}},
});

}  // namespace
}  // namespace opgraft::lowering::pow_rule
