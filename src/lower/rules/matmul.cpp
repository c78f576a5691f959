// A vector is a matrix of one row or column. A product of integers, which TensorRT lacks, is a sum of elementwise ones.
#include "lower/rule.hpp"

namespace opgraft::lowering::matmul_rule {
namespace {

Finding check(const Site& at) {
  const bool is_vector_first = at[0].has_rank() && at[1].has_rank() && at[0].rank() == 1 && at[1].rank() > 2;
  return at.unlisted() | at.gap("matmul_vector", is_vector_first);
}

Values rewrite(const Site& at) {
  if (!at[0].is_floating()) return {sum_of_products(at[0], at[1])};
  if (at[0].rank() != 1) refuse(at.unlisted().reason);
  return {squeeze(apply("MatMul", {unsqueeze(at[0], {0}), at[1]}), {-2})};
}

const Registered rule({
    .name = "matmul",
    .operators = "MatMul",
    .check = check,
    .rewrite = rewrite,
    .examples = {{17, R"((float[4] a, float[2,N,4,3] b) => (y) { y = MatMul(a, b) })"},
                 {17, R"((int32[`4|N,4|2,N,4`] a, int32[`4|4,3|2,4,3`] b) => (y) { y = MatMul(a, b) })"}},
});

}  // namespace
}  // namespace opgraft::lowering::matmul_rule
