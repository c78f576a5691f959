// MMDeploy's grid_sampler is GridSample, with numbers for its modes.
#include <array>

#include "lower/rule.hpp"

namespace opgraft::lowering::plugin_grid_sampler_rule {
namespace {

Values rewrite(const Site& at) {
  constexpr std::array<std::string_view, 3> modes{"linear", "nearest", "cubic"};
  constexpr std::array<std::string_view, 3> paddings{"zeros", "border", "reflection"};
  return {apply("GridSample", {at[0], at[1]},
                {{"mode", modes.at(at.integer("interpolation_mode"))},
                 {"padding_mode", paddings.at(at.integer("padding_mode"))},
                 {"align_corners", at.integer("align_corners")}})};
}

const Registered rule({
    .name = "plugin_grid_sampler",
    .operators = "grid_sampler",
    .check = needs_no_plugin,
    .rewrite = rewrite,
    .examples = {{11, R"((float[2,3,N,7] x, float[2,4,M,2] g) => (y) {
           y = `mmdeploy|mmcv`.grid_sampler<interpolation_mode = `0|1|2`, padding_mode = `0|1|2`, align_corners = `0|1`>(x, g) })"},
                 {11, R"((float[1,2,4,N,5] x, float[1,3,2,M,3] g) => (y) { y = mmdeploy.grid_sampler(x, g) })"}},
});

}  // namespace
}  // namespace opgraft::lowering::plugin_grid_sampler_rule
