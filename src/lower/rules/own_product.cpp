// Without cuBLAS a product is MatrixProduct's. In a subgraph, where no plugin can run, it is a sum of elementwise ones.
#include <algorithm>

#include "lower/driver.hpp"

namespace opgraft::lowering::own_product_rule {
namespace {

Finding check(const Site& at) { return at.gap("fused_product", at.driver().target().own_products); }

Values rewrite(const Site& at) {
  if (at.driver().is_in_body() || at[0].rank() == 1 || at[1].rank() == 1) return {sum_of_products(at[0], at[1])};
  const std::int64_t rank = std::max(at[0].rank(), at[1].rank());
  return {graft("MatrixProduct", {with_rank(at[0], rank), with_rank(at[1], rank)})};
}

const Registered rule({
    .name = "own_product",
    .operators = "MatMul",
    .check = check,
    .rewrite = rewrite,
    .examples = {{17, R"((float[`6|N,6|2,1,N,6`] a, float[`6|6,M|3,6,M`] b) => (y) { y = MatMul(a, b) })"},
                 {17, R"((float[N,4] a, float[3,4] b, float[3] c) => (y) { y = Gemm<transB = 1>(a, b, c) })"},
                 {17, R"((float[2,4] start, float[N,4,4] x) => (y) { y = Scan<num_scan_inputs = 1,
                    body = step (float[2,4] s, float[4,4] m) => (float[2,4] t) { p = MatMul(s, m)  t = Tanh(p) }>(start, x) })"}},
});

}  // namespace
}  // namespace opgraft::lowering::own_product_rule
