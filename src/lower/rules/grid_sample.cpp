// TensorRT's layer is right for images, once its parser is given a word for the mode that it knows. From opset 20 there
// is none for cubic. The rest is SampleGrid's.
#include "lower/rule.hpp"

namespace opgraft::lowering::grid_sample_rule {
namespace {

Finding check(const Site& at) {
  const bool names_a_mode =
      at.opset() >= 20 && at.has("mode") && at.word("mode", {"linear", "nearest", "cubic"}) != "nearest";
  return at.gap("grid_sample_rank", at[0].has_rank() && at[0].rank() != 4) | at.gap("grid_sample_mode", names_a_mode) |
         at.gap("grid_sample_types", at[0].type() != at[1].type() && at[0].is_floating() && at[1].is_floating()) |
         at.unlisted();
}

Values rewrite(const Site& at) {
  const std::string_view mode = at.word("mode", {"linear", "nearest", "cubic"});
  const bool can_be_named = mode != "cubic" || at.release().major == 8;
  if (!at.unlisted() && at[0].rank() == 4 && can_be_named && at[0].type() == at[1].type()) return at.pass();
  if (at[0].rank() != 4 && at[0].rank() != 5) refuse("opgraft samples images and volumes only");
  const Value x = at[0].type() == DataType::float16 ? at[0] : cast(at[0], DataType::float32);
  return {graft("SampleGrid", {x, cast(at[1], DataType::float32)},
                {{"mode", mode},
                 {"padding_mode", at.word("padding_mode", {"zeros", "border", "reflection"})},
                 {"align_corners", at.integer("align_corners")}})};
}

const Registered rule({
    .name = "grid_sample",
    .operators = "GridSample",
    .check = check,
    .rewrite = rewrite,
    .examples =
        {{20,
          R"((float[2,3,N,7] x, float[2,4,M,2] g) => (y) { y = GridSample<mode = "`linear|cubic|nearest`", padding_mode = "`zeros|border|reflection`", align_corners = `0|1`>(x, g) })"},
         {16,
          R"((float[2,3,N,7] x, float[2,4,M,2] g) => (y) { y = GridSample<mode = "`bilinear|bicubic`", padding_mode = "`zeros|border|reflection`", align_corners = `0|1`>(x, g) })"},
         {20,
          R"((float[1,2,4,N,5] x, float[1,3,2,M,3] g) => (y) { y = GridSample<mode = "`linear|nearest`", padding_mode = "`zeros|border|reflection`", align_corners = `0|1`>(x, g) })"}},
});

}  // namespace
}  // namespace opgraft::lowering::grid_sample_rule
