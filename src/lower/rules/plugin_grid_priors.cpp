// MMDeploy's GridPriorsTRT adds each cell's place to the base anchors. For a fixed size that is a constant.
#include "lower/rule.hpp"

namespace opgraft::lowering::plugin_grid_priors_rule {
namespace {

Values rewrite(const Site& at) {
  const auto shifts = [&](Value like, std::int64_t axis, const Floats& step) {
    return along(cast(iota(extent_of(like, 0)), DataType::float32), axis, 4) * at.constant(Tensor({4}, step));
  };
  const auto down = static_cast<float>(at.integer("stride_h", 1));
  const auto across = static_cast<float>(at.integer("stride_w", 1));
  const Value cells = shifts(at[1], 0, {0, down, 0, down}) + shifts(at[2], 1, {across, 0, across, 0});
  return {reshape(cells + at[0], Ints{-1, 4})};
}

const Registered rule({
    .name = "plugin_grid_priors",
    .operators = "GridPriorsTRT",
    .check = needs_no_plugin,
    .rewrite = rewrite,
    .examples = {{11, R"((`float|float16`[3,4] a, int64[`H|2`] h, int64[`W|3`] w) => (y) {
           y = mmdeploy.GridPriorsTRT<stride_h = 8, stride_w = 4>(a, h, w) })"}},
    .in_float32 = true,
});

}  // namespace
}  // namespace opgraft::lowering::plugin_grid_priors_rule
