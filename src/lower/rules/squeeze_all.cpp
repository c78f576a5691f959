// A Squeeze without axes drops those of extent 1. One that is not fixed is taken to be another, as PyTorch takes it;
// TensorRT needs a rank that does not depend on the input.
#include "lower/rule.hpp"

namespace opgraft::lowering::squeeze_all_rule {
namespace {

Finding check(const Site& at) { return at.gap("squeeze_dynamic", !at[1] && !at[0].is_static()); }

Values rewrite(const Site& at) {
  Ints axes;
  for (std::int64_t axis = 0; axis < at[0].rank(); ++axis) {
    if (at[0].extent(axis) == 1) axes.push_back(axis);
  }
  const bool rank_is_declared = at.output().has_rank() && at.output().rank() == at[0].rank() - std::ssize(axes);
  if (!rank_is_declared) refuse("its rank would depend on the input's extents", "name the axis, as in x.squeeze(1)");
  return {squeeze(at[0], axes)};
}

const Registered rule({
    .name = "squeeze_all",
    .operators = "Squeeze",
    .check = check,
    .rewrite = rewrite,
    .examples = {{17, R"((float[N,1,3] x) => (float[N,3] y) { y = Squeeze(x) })"}},
});

}  // namespace
}  // namespace opgraft::lowering::squeeze_all_rule
