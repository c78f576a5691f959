// RoiAlign is AlignRois, and MaxRoiPool is PoolRois.
#include "lower/rule.hpp"

namespace opgraft::lowering::roi_pooling_rule {
namespace {

Finding check(const Site& at) { return at.gap("roi_align", at.is("RoiAlign")) | at.unlisted(); }

Values rewrite(const Site& at) {
  const Value x = at[0].type() == DataType::float16 ? at[0] : cast(at[0], DataType::float32);
  const Value rois = cast(at[1], DataType::float32);
  const float scale = at.real("spatial_scale", 1);
  if (at.is("MaxRoiPool")) {
    const Ints size = at.list("pooled_shape", 2, 1);
    return {graft("PoolRois", {x, rois},
                  {{"output_height", size[0]}, {"output_width", size[1]}, {"spatial_scale", scale}})};
  }
  return {graft(
      "AlignRois", {x, rois, cast(at[2], DataType::int32)},
      {{"mode", at.word("mode", {"avg", "max"})},
       {"output_height", at.integer("output_height", 1)},
       {"output_width", at.integer("output_width", 1)},
       {"sampling_ratio", at.integer("sampling_ratio")},
       {"spatial_scale", scale},
       {"aligned", at.word("coordinate_transformation_mode", {"half_pixel", "output_half_pixel"}) == "half_pixel"}})};
}

const Registered rule({
    .name = "roi_pooling",
    .operators = "MaxRoiPool RoiAlign",
    .check = check,
    .rewrite = rewrite,
    .examples =
        {{16, R"((float[2,3,N,9] x) => (y) <float[3,4] r = {0,0,8,9, 1.5,2,7.25,5, 3,3,3,3}, int64[3] b = {0,1,1}> {
           y = RoiAlign<output_height = 3, output_width = 2, spatial_scale = `1.0|0.5``, sampling_ratio = 2|, mode = "max"|, coordinate_transformation_mode = "output_half_pixel"|`>(x, r, b) })"},
         {10,
          R"((float[1,3,8,9] x) => (y) <float[1,4] r = {1.5,2,7.25,5}, int64[1] b = {0}> { y = RoiAlign<output_height = 2>(x, r, b) })"},
         {17,
          R"((float[2,3,N,9] x) => (y) <float[2,5] r = {0,0,0,8,9, 1,1.5,2,7.25,5}> { y = MaxRoiPool<pooled_shape = [3,2], spatial_scale = `1.0|0.5`>(x, r) })"}},
});

}  // namespace
}  // namespace opgraft::lowering::roi_pooling_rule
