// Resize works on one axis after another. TensorRT's layer does so rightly when it is given an extent or a whole scale
// for every axis, and no filter. The rest is ResizeAxis's.
#include <algorithm>
#include <cmath>

#include "lower/rule.hpp"

namespace opgraft::lowering::resize_rule {
namespace {

bool is_given(Value input) { return input && !(input.has_rank() && input.dims() == Dims{0}); }
Value scales_of(const Site& at) { return is_given(at[2]) ? at[2] : Value(); }
std::string_view mode_of(const Site& at) { return at.word("mode", {"nearest", "linear", "cubic"}); }
std::string_view policy_of(const Site& at) {
  return at.word("keep_aspect_ratio_policy", {"stretch", "not_larger", "not_smaller"});
}

Ints axes_of(const Site& at) {
  Ints axes = at.node().get<Ints>("axes").value_or(axes_between(0, at[0].rank()));
  for (std::int64_t& axis : axes) axis = at[0].axis(axis);
  return axes;
}

bool has_fractional_extent(const Site& at) {
  const Value scales = scales_of(at);
  if (!scales) return false;
  if (scales.constant() == nullptr) return true;
  const Floats factors = scales.floats();
  for (std::size_t axis = 0; axis < factors.size(); ++axis) {
    const double extent = at[0].has_rank() && at[0].extent(axis) >= 0 ? static_cast<double>(at[0].extent(axis)) : 1;
    if (std::floor(extent * factors[axis]) != extent * factors[axis]) return true;
  }
  return false;
}

bool interpolates_outer_axis(const Site& at) {
  if (mode_of(at) == "nearest" || !at[0].has_rank() || !at.output().has_rank()) return false;
  for (std::int64_t axis = 0; axis < at[0].rank() - (mode_of(at) == "cubic" ? 2 : 3); ++axis) {
    if (scales_of(at) && scales_of(at).floats().at(axis) != 1) return true;
    if (std::min(at[0].extent(axis), at.output().extent(axis)) >= 0 && !same_extent(at[0], axis, at.output(), axis))
      return true;
  }
  return false;
}

Finding check(const Site& at) {
  if (const Finding found = at.gap("resize_antialias", at.integer("antialias") != 0) |
                            at.gap("resize_axes", at.has("axes") || policy_of(at) != "stretch") | at.unlisted()) {
    return found;
  }
  if (has_fractional_extent(at)) return at.gap("resize_fraction");
  return at.gap("resize_outer_axes", interpolates_outer_axis(at));
}

/// The one scale that keeps the aspect ratio.
Value common_scale(const Site& at, const Ints& axes) {
  const Value ratios = cast(at[3], DataType::float32) / cast(gather(shape_of(at[0]), axes), DataType::float32);
  return reduce(policy_of(at) == "not_larger" ? "ReduceMin" : "ReduceMax", ratios, {0});
}

Value resize_axis(const Site& at, Value x, std::int64_t axis, Value size, Value scale, std::pair<float, float> roi) {
  // A plugin's shapes follow from shapes alone, so a size that is computed travels as a tensor's length.
  const bool is_fixed = size.constant() != nullptr && (!scale || scale.constant() != nullptr);
  const Value like = is_fixed ? Value() : zeros(size, DataType::int32);
  const bool has_fixed_scale = scale && scale.constant() != nullptr;
  const std::string transformation =
      at.node().get<std::string>("coordinate_transformation_mode").value_or("half_pixel");
  return graft("ResizeAxis", {x, like, has_fixed_scale ? Value() : scale},
               {{"axis", axis},
                {"size", is_fixed ? size.ints().front() : 0},
                {"scale", has_fixed_scale ? scale.floats().front() : 0.F},
                {"mode", mode_of(at)},
                {"coordinate_transformation_mode", transformation},
                {"nearest_mode", at.word("nearest_mode", {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"})},
                {"antialias", at.integer("antialias")},
                {"cubic_coeff_a", at.real("cubic_coeff_a", -0.75F)},
                {"exclude_outside", at.integer("exclude_outside")},
                {"extrapolation_value", at.real("extrapolation_value", 0)},
                {"roi_start", roi.first},
                {"roi_end", roi.second}});
}

Values rewrite(const Site& at) {
  const Ints axes = axes_of(at);
  const bool crops =
      at.node().get<std::string>("coordinate_transformation_mode") == "tf_crop_and_resize" && is_given(at[1]);
  const Floats roi = crops ? at[1].floats() : Floats();
  const Value common = policy_of(at) != "stretch" && !scales_of(at) ? common_scale(at, axes) : Value();
  const bool stays = at[0].type() == DataType::float16 || (!at[0].is_floating() && mode_of(at) == "nearest");
  Value x = stays ? at[0] : cast(at[0], DataType::float32);
  for (std::int64_t i = std::ssize(axes); i-- > 0;) {
    const std::int64_t axis = axes[i];
    const Value scale = scales_of(at) ? gather(scales_of(at), Ints{i}) : common;
    const auto window = crops ? std::pair(roi.at(i), roi.at(i + axes.size())) : std::pair(0.F, 1.F);
    const bool keeps_extent =
        scale ? scale.constant() != nullptr && scale.floats().front() == 1 : same_extent(x, axis, at.output(), axis);
    if (keeps_extent && window == std::pair(0.F, 1.F)) continue;
    Value size = scale ? cast(extent_of(x, axis), DataType::float32) * scale : gather(at[3], Ints{i});
    if (scale) size = cast(apply("Floor", {common ? size + 0.5 : size}), DataType::int64);
    x = resize_axis(at, x, axis, size, scale, window);
  }
  return {x};
}

const Registered rule({
    .name = "resize",
    .operators = "Resize",
    .check = check,
    .rewrite = rewrite,
    .examples =
        {{19,
          R"((float[2,3,20,N] x) => (y) <int64[4] s = {2,3,`7|24`,4}> { y = Resize<antialias = 1, mode = "`linear|cubic`", exclude_outside = `0|1`>(x, "", "", s) })"},
         {19, R"((float[1,2,N,7] x) => (y) <float[4] s = {1,1,`0.6|1.7`,`0.5|2.5`}> {
           y = Resize<mode = "`nearest|linear|cubic`", coordinate_transformation_mode = "`half_pixel|asymmetric|pytorch_half_pixel|half_pixel_symmetric`">(x, "", s) })"},
         {19,
          R"((float[1,2,N,M] x) => (y) <int64[2] s = {11,13}> { y = Resize<axes = [`2,3|3,2`], mode = "linear", keep_aspect_ratio_policy = "`stretch|not_larger|not_smaller`">(x, "", "", s) })"},
         {19, R"((float[1,2,6,7] x) => (y) <float[8] r = {0,0,0.2,0.1,1,1,0.9,1.3}, int64[4] s = {1,2,5,4}> {
           y = Resize<mode = "linear", coordinate_transformation_mode = "tf_crop_and_resize", extrapolation_value = 3.0>(x, r, "", s) })"},
         {17, R"((`float|int32`[1,2,N,M] x) => (y) <int64[4] s = {1,2,`4|13`,`3|16`}> {
           y = Resize<nearest_mode = "`floor|ceil|round_prefer_floor|round_prefer_ceil`", coordinate_transformation_mode = "`half_pixel|asymmetric|align_corners`">(x, "", "", s) })"},
         {17, R"((float[1,2,N,M] x) => (y) <int64[4] s = {1,2,`1|4|13`,`3|16`}> {
           y = Resize<mode = "`linear|cubic`", coordinate_transformation_mode = "`half_pixel|pytorch_half_pixel|asymmetric|align_corners`">(x, "", "", s) })"},
         {10,
          R"((float[1,2,N,6] x) => (y) <float[4] s = {1,1,`2,3|0.6,0.5|1.5,2`}> { y = Resize<mode = "`nearest|linear`">(x, s) })"},
         {7,
          R"((float[1,2,N,6] x) => (y) { y = Upsample<scales = [1.0,1.0,2.0,3.0], mode = "`nearest|linear`">(x) })"}},
});

}  // namespace
}  // namespace opgraft::lowering::resize_rule
