// STFT is the DFT of each frame, times the window.
#include "lower/rule.hpp"

namespace opgraft::lowering::stft_rule {
namespace {

Values rewrite(const Site& at) {
  const Value signal = at[0];
  const auto as_length = [](Value scalar) { return reshape(cast(scalar, DataType::int64), Ints{1}); };
  const Value step = as_length(at[1]);
  const Value length = at[3] ? as_length(at[3]) : extent_of(at[2] ? at[2] : signal, at[2] ? 0 : 1);
  const Value starts = iota((extent_of(signal, 1) - length) / step + 1.) * step;
  Value frames = gather(signal, unsqueeze(starts, {1}) + iota(length), 1);
  if (at[2]) frames = frames * unsqueeze(at[2], {1});
  return {graft("Fourier", {frames}, {{"axis", 2}, {"onesided", at.integer("onesided", 1)}})};
}

const Registered rule({
    .name = "stft",
    .operators = "STFT",
    .check = if_unlisted,
    .rewrite = rewrite,
    .examples =
        {{17,
          R"((float[N,100,1] x, float[16] w) => (y) <int64 step = {`4|7`}, int64 n = {16}> { y = STFT<onesided = `0|1`>(x, step, `w|"", n|w, n`) })"}},
    .in_float32 = true,
});

}  // namespace
}  // namespace opgraft::lowering::stft_rule
