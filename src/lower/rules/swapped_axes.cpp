// PyTorch transposes attention's keys by flattening their batch, swapping two axes and restoring the batch. That is
// one Transpose, in which TensorRT recognises attention.
#include "lower/driver.hpp"

namespace opgraft::lowering::swapped_axes_rule {
namespace {

Value source_of(const Site& at) {
  Driver& driver = at.driver();
  const Node* swap = driver.producer(at[0], "Transpose");
  if (swap == nullptr || swap->get<Ints>("perm") != Ints{0, 2, 1}) return {};
  const Value flat = driver.value(swap->input(0));
  const Node* flatten = driver.producer(flat, "Reshape");
  const Value x = flatten != nullptr ? driver.value(flatten->input(0)) : Value();
  const Value y = at.output();
  if (!x.has_rank() || !y.has_rank() || x.rank() != 4 || y.rank() != 4) return {};
  const bool keeps_matrices =
      same_extent(x, 2, flat, 1) && same_extent(x, 3, flat, 2) && same_extent(x, 2, y, 3) && same_extent(x, 3, y, 2);
  return keeps_matrices && same_extent(x, 0, y, 0) && same_extent(x, 1, y, 1) ? x : Value();
}

Finding check(const Site& at) { return at.gap("swapped_axes", static_cast<bool>(source_of(at))); }

Values rewrite(const Site& at) { return {transpose(source_of(at), {0, 1, 3, 2})}; }

const Registered rule({
    .name = "swapped_axes",
    .operators = "Reshape",
    .check = check,
    .rewrite = rewrite,
    .examples = {{17, R"((float[N,2,3,4] x) => (y) <int64[3] flat = {-1,`3,4|4,3`}, int64[4] whole = {-1,2,`4,3|3,4`}> {
                    f = Reshape(x, flat)  t = Transpose<perm = [0,2,1]>(f)  s = Shape<end = 2>(x)  e = Constant<value_ints = [4,3]>()
                    own = Concat<axis = 0>(s, e)  y = Reshape(t, `own|whole`) })"}},
});

}  // namespace
}  // namespace opgraft::lowering::swapped_axes_rule
