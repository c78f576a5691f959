// A deformable convolution is a 1x1 convolution of the samples that its taps read, which TensorRT runs on tensor cores.
#include "lower/rule.hpp"

namespace opgraft::lowering::deform_conv_rule {
namespace {

Finding check(const Site& at) { return at.gap("deform_conv") | at.unlisted(); }

Values rewrite(const Site& at) {
  if (at[0].rank() != 4 || !at[1].is_static()) refuse("opgraft has it for images, with weights of a fixed shape");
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
           y = DeformConv<group = `g:1|2`, offset_group = 2, strides = [2,1], pads = [1,0,1,2], dilations = [1,2]>(x, w, o`, b, m|, "", m|`) })"}},
});

}  // namespace
}  // namespace opgraft::lowering::deform_conv_rule
