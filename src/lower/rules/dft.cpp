// DFT is Fourier on a signal that is cut or padded to its length. The inverse of half a spectrum first restores the
// other half, in which X[n - k] is the conjugate of X[k].
#include "lower/rule.hpp"

namespace opgraft::lowering::dft_rule {
namespace {

Value with_length(Value x, std::int64_t axis, Value length) {
  const Value missing = apply("Max", {length - extent_of(x, axis), 0.});
  if (missing.constant() == nullptr || missing.ints().front() != 0)
    x = apply("Pad", {x, concat({Ints{0}, missing}), Value(), Ints{axis}});
  const bool is_exact = length.constant() != nullptr && length.ints().front() == x.extent(axis);
  return is_exact ? x : slice_between(x, axis, Ints{0}, length);
}

Value whole_spectrum(Value half, std::int64_t axis, Value length) {
  const Value k = iota(length);
  const Value mirrored = less(length - k, k);
  const Value values = gather(with_length(half, axis, length / 2. + 1.), where(mirrored, length - k, k), axis);
  const Value conjugate = values * Constant::list(Floats{1, -1});
  return where(along(mirrored, axis, half.rank()), conjugate, values);
}

Values rewrite(const Site& at) {
  const Value x = at[0];
  const std::int64_t axis = x.axis(at[2] ? at[2].ints().at(0) : -2);
  const bool inverse = at.integer("inverse") != 0;
  const bool onesided = at.integer("onesided") != 0;
  const Value length = at[1] ? reshape(cast(at[1], DataType::int64), Ints{1}) : Value();
  if (inverse && onesided) {
    const Value spectrum = whole_spectrum(x, axis, length ? length : (extent_of(x, axis) - 1.) * 2.);
    return {slice(graft("Fourier", {spectrum}, {{"axis", axis}, {"inverse", 1}}), -1, 0, 1)};
  }
  return {graft("Fourier", {length ? with_length(x, axis, length) : x},
                {{"axis", axis}, {"inverse", inverse}, {"onesided", onesided}})};
}

const Registered rule({
    .name = "dft",
    .operators = "DFT",
    .check = if_unlisted,
    .rewrite = rewrite,
    .examples =
        {{17,
          R"((float[2,N,6,`1|2`] x) => (y) <int64 n = {`4|12`}> { y = DFT<axis = `1|2`, inverse = `0|1`>(x`, n|`) })"},
         {20, R"((float[2,N,16,1] x) => (y) <int64 axis = {`1|-2`}> { y = DFT<onesided = 1>(x, "", axis) })"},
         {20,
          R"((float[2,`k:5|5|N`,2] x) => (y) <int64 n = {`8|9`}> { y = DFT<onesided = 1, inverse = 1>(x`k:, n||`) })"}},
    .in_float32 = true,
});

}  // namespace
}  // namespace opgraft::lowering::dft_rule
