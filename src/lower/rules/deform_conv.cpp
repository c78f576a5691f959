// In half precision DeformableConv samples and multiplies at once. In float it has no tensor cores, so there the
// samples are written out, and TensorRT's own 1x1 convolution multiplies them.
#include "lower/driver.hpp"
#include "lower/rule.hpp"

namespace opgraft::lowering::deform_conv_rule {
namespace {

Finding check(const Site& at) { return at.gap("deform_conv") | at.unlisted(); }

Value fused(const Site& at) {
  // TensorRT cannot tell a plugin that an input before its last is missing.
  const Value bias = at[3] || !at[4] ? at[3] : zeros(extent_of(at[1], 0), at[0].type());
  return graft("DeformableConv", {at[0], at[1], at[2], bias, at[4]},
               {{"strides", at.list("strides", 2, 1)},
                {"pads", at.list("pads", 4, 0)},
                {"dilations", at.list("dilations", 2, 1)},
                {"group", at.integer("group", 1)},
                {"offset_group", at.integer("offset_group", 1)}});
}

Values rewrite(const Site& at) {
  if (at[0].rank() != 4) refuse("opgraft has it for images only");
  if (at.driver().target().fp16 || at[0].type() == DataType::float16 || !at[1].is_static()) return {fused(at)};
  const Dims weights = at[1].dims();
  const Ints pads = at.list("pads", 4, 0);
  const Value columns = graft("DeformColumns", {at[0], at[2], at[4]},
                              {{"kernel_shape", Ints{weights.at(2), weights.at(3)}},
                               {"strides", at.list("strides", 2, 1)},
                               {"pads", Ints{pads[0], pads[1]}},
                               {"dilations", at.list("dilations", 2, 1)}});
  const Value kernel = reshape(at[1], Ints{weights[0], weights[1] * weights[2] * weights[3], 1, 1});
  return {apply("Conv", {columns, kernel, at[3]}, {{"group", at.integer("group", 1)}})};
}

const Registered rule({
    .name = "deform_conv",
    .operators = "DeformConv",
    .check = check,
    .rewrite = rewrite,
    .examples =
        {{19, R"((float[N,4,6,7] x, float[6,`g:4|2`,3,2] w, float[N,24,3,7] o, float[6] b, float[N,12,3,7] m) => (y) {
           y = DeformConv<group = `g:1|2`, offset_group = 2, strides = [2,1], pads = [1,0,1,2], dilations = [1,2]>(x, w, o`, b, m|, "", m|`) })"},
         {19, R"((float[2,4,6,7] x, float[N,4,3,2] w, float[2,24,3,7] o, float[N] b, float[2,12,3,7] m) => (y) {
           y = DeformConv<offset_group = 2, strides = [2,1], pads = [1,0,1,2], dilations = [1,2]>(x, w, o`, b, m|, "", m|`) })"}},
});

}  // namespace
}  // namespace opgraft::lowering::deform_conv_rule
