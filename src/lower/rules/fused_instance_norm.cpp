// Each channel of an InstanceNormalization is a row for NormalizeRows. Spelled out it takes five kernels, and TensorRT
// 8 spends half a minute compiling them.
#include <algorithm>

#include "lower/driver.hpp"

namespace opgraft::lowering::fused_instance_norm_rule {
namespace {

/// A row has one block of threads, so a few longer ones would leave the GPU idle.
constexpr std::int64_t longest_row = 32768;

/// 0 unless it is fixed and short enough.
std::int64_t row_length(Value x) {
  std::int64_t length = 1;
  for (std::int64_t axis = 2; axis < x.rank(); ++axis) {
    if (x.extent(axis) < 1 || x.extent(axis) > longest_row / length) return 0;
    length *= x.extent(axis);
  }
  return length;
}

bool is_all(Value x, float number) {
  return x.constant() != nullptr && std::ranges::all_of(x.floats(), [&](float each) { return each == number; });
}

Finding check(const Site& at) {
  const bool has_type = at[0].type() == DataType::float32 || at[0].type() == DataType::float16;
  const bool may_graft = !at.driver().is_in_body() && !at.driver().target().stock_plugins;
  return at.gap("instance_norm", has_type && may_graft && at[0].has_rank() && row_length(at[0]) != 0);
}

Values rewrite(const Site& at) {
  const Value x = at[0];
  const std::int64_t length = row_length(x);
  const Value ones = at.constant(Tensor({length}, Floats(length, 1)).cast(x.type()));
  const Value rows =
      graft("NormalizeRows", {reshape(x, Ints{-1, length}), ones}, {{"epsilon", at.real("epsilon", 1e-5F)}});
  const Value values = reshape(rows, shape_of(x));
  // PyTorch writes GroupNorm with ones and zeros here.
  const Value scaled = is_all(at[1], 1) ? values : values * along(at[1], 1, x.rank());
  return {is_all(at[2], 0) ? scaled : scaled + along(at[2], 1, x.rank())};
}

const Registered rule({
    .name = "fused_instance_norm",
    .operators = "InstanceNormalization",
    .check = check,
    .rewrite = rewrite,
    .examples = {{17,
                  R"((`t:float|float16`[N,3,`8|4,5|2,3,4`] x, `t:float|float16`[3] w, `t:float|float16`[3] b) => (y) {
                    y = InstanceNormalization<epsilon = 0.01>(x, w, b) })"},
                 {17, R"((float[N,2,9] x) => (y) <float[2] w = {1,`1|2`}, float[2] b = {0,`0|3`}> {
                    y = InstanceNormalization(x, w, b) })"}},
});

}  // namespace
}  // namespace opgraft::lowering::fused_instance_norm_rule
