// Gemm is alpha * MatMul + beta * C. From opset 29 its first operand may have any rank.
#include "lower/driver.hpp"

namespace opgraft::lowering::gemm_rule {
namespace {

Finding check(const Site& at) {
  return at.unlisted() | at.gap("fused_product", at.driver().target().own_products) |
         at.gap("gemm_rank", at[0].has_rank() && at[0].rank() != 2);
}

Values rewrite(const Site& at) {
  const auto operand = [&](std::size_t i, const char* flag) {
    return at.integer(flag) != 0 && at[i].rank() > 1 ? move_axis(at[i], -1, -2) : at[i];
  };
  const auto scaled = [&](Value x, const char* factor) { return at.real(factor, 1) == 1 ? x : x * at.real(factor, 1); };
  const Value product = scaled(apply("MatMul", {operand(0, "transA"), operand(1, "transB")}), "alpha");
  return {at[2] ? product + scaled(at[2], "beta") : product};
}

const Registered rule({
    .name = "gemm",
    .operators = "Gemm",
    .check = check,
    .rewrite = rewrite,
    .examples =
        {{29,
          R"((float[2,`k:N,4|4,N`] a, float[3,4] b, float[3] c) => (y) { y = Gemm<transA = `k:0|1`, transB = 1, alpha = 0.5, beta = 2.0>(a, b`c:, c|`) })",
          R"((float[2,`k:N,4|4,N`] a, float[3,4] b, float[3] c) => (y) <float half = {0.5}> {
                    p = Einsum<equation = "`k:bij|bji`,kj->bik">(a, b)  s = Mul(p, half)  y = Sum(s`c:, c, c|`) })"}},
});

}  // namespace
}  // namespace opgraft::lowering::gemm_rule
