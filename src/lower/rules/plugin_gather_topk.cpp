// MMDeploy's GatherTopk is one standard node if it picks from one list, or picks single elements. Otherwise its kernel
// is less work than the indices that a standard node would need.
#include "lower/rule.hpp"

namespace opgraft::lowering::plugin_gather_topk_rule {
namespace {

bool has_one_list(const Site& at) {
  for (std::int64_t axis = 0; axis < at[1].rank() - 1; ++axis) {
    if (at[0].extent(axis) != 1) return false;
  }
  return true;
}

Finding check(const Site& at) {
  if (!at[0].has_rank() || !at[1].has_rank()) return {};
  bool picks_elements = at[0].rank() == at[1].rank();
  for (std::int64_t axis = 0; picks_elements && axis < at[1].rank() - 1; ++axis) {
    picks_elements = same_extent(at[0], axis, at[1], axis);
  }
  return picks_elements || has_one_list(at) ? needs_no_plugin(at) : Finding();
}

Values rewrite(const Site& at) {
  const std::int64_t axis = at[1].rank() - 1;
  if (has_one_list(at)) return {gather(squeeze(at[0], axes_between(0, axis)), at[1])};
  return {apply("GatherElements", {at[0], at[1]}, {{"axis", axis}})};
}

const Registered rule({
    .name = "plugin_gather_topk",
    .operators = "GatherTopk",
    .check = check,
    .rewrite = rewrite,
    .examples =
        {{11,
          R"((`float|int64`[`k:1|1|B`,N`|,4|,2,3`] x, `int64|int32`[`k:1|B|B`,K] i) => (y) { y = mmdeploy.GatherTopk(x, i) })"}},
});

}  // namespace
}  // namespace opgraft::lowering::plugin_gather_topk_rule
