// MMDeploy's TRTBicubicInterpolate is a cubic Resize, if its factors are the ratios of the extents. Resize would round
// the other extents in its own way.
#include <cmath>

#include "lower/rule.hpp"

namespace opgraft::lowering::plugin_bicubic_rule {
namespace {

/// Empty unless they are a list of two floats, as exports have them.
Floats factors_of(const Site& at) {
  const Attribute* given = at.node().find("scale_factor");
  const auto* factors = given != nullptr ? std::get_if<Floats>(&given->value) : nullptr;
  return factors != nullptr && factors->size() == 2 ? *factors : Floats();
}

bool is_ratio(const Site& at, std::int64_t axis, float factor) {
  if (std::floor(factor) == factor) return true;
  if (!at.output().has_rank() || at[0].extent(axis) <= 0) return false;
  return static_cast<float>(at.output().extent(axis)) / static_cast<float>(at[0].extent(axis)) == factor;
}

Finding check(const Site& at) {
  const Floats factors = factors_of(at);
  const bool fits = !factors.empty() && at[0].has_rank() && is_ratio(at, 2, factors[0]) && is_ratio(at, 3, factors[1]);
  return fits ? needs_no_plugin(at) : Finding();
}

Values rewrite(const Site& at) {
  const Value x = at[0];
  const auto size = [&](std::int64_t axis) {
    if (x.extent(axis) >= 0) return at.constant(Constant::list(Ints{at.output().extent(axis)}));
    return extent_of(x, axis) * factors_of(at).at(axis - 2);
  };
  const std::string_view mapping = at.integer("align_corners", 1) != 0 ? "align_corners" : "half_pixel";
  return {apply("Resize", {x, Value(), Value(), concat({shape_of(x, 0, 2), size(2), size(3)})},
                {{"mode", std::string_view("cubic")}, {"coordinate_transformation_mode", mapping}})};
}

const Registered rule({
    .name = "plugin_bicubic",
    .operators = "TRTBicubicInterpolate",
    .check = check,
    .rewrite = rewrite,
    .examples = {{11, R"((float[N,2,`6|M`,`8|M`] x) => (y) {
           y = mmdeploy.TRTBicubicInterpolate<scale_factor = [`2.0,3.0|1.5,0.5|1.0,1.25`], align_corners = `0|1`>(x) })"}},
});

}  // namespace
}  // namespace opgraft::lowering::plugin_bicubic_rule
