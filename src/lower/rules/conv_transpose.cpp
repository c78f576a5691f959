// The padding that auto_pad or output_shape implies is what the whole result has too much. What it lacks is padded at
// the end.
#include "lower/rule.hpp"

namespace opgraft::lowering::conv_transpose_rule {
namespace {

Values rewrite(const Site& at) {
  const std::string_view mode = at.word("auto_pad", {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"});
  if (!at.has("output_shape") && mode == "NOTSET") refuse(at.unlisted().reason);
  const std::int64_t axes = at[0].rank() - 2;
  const Ints strides = at.list("strides", axes, 1);
  const Ints dilations = at.list("dilations", axes, 1);
  const Ints wanted = at.node().get<Ints>("output_shape").value_or(Ints());
  Ints extra = at.list("output_padding", axes, 0);
  Ints pads(2 * axes);
  for (std::int64_t i = 0; i < axes && (mode != "VALID" || !wanted.empty()); ++i) {
    const std::int64_t extent = at[0].extent(i + 2);
    if (at[1].extent(i + 2) < 0 || (!wanted.empty() && extent < 0))
      refuse("its padding depends on extents that are not fixed", "give it explicit pads");
    const std::int64_t beyond_strides = extra[i] + (at[1].extent(i + 2) - 1) * dilations[i] + 1 - strides[i];
    const std::int64_t excess =
        beyond_strides + (wanted.empty() ? 0 : strides[i] * extent - wanted.at(wanted.size() - axes + i));
    if (excess < 0 && !wanted.empty()) extra[i] -= excess;
    if (excess < 0) continue;
    pads[i] = mode == "SAME_UPPER" ? excess / 2 : excess - excess / 2;
    pads[i + axes] = excess - pads[i];
  }
  return at.again(at.inputs(), {{"pads", pads}, {"output_padding", extra}}, {"auto_pad", "output_shape"});
}

const Registered rule({
    .name = "conv_transpose",
    .operators = "ConvTranspose",
    .check = if_unlisted,
    .rewrite = rewrite,
    .examples =
        {{17,
          R"((float[N,2,4,5] x, float[2,3,3,3] w) => (y) { y = ConvTranspose<strides = [2,2], `auto_pad = "SAME_UPPER"|auto_pad = "SAME_LOWER"|auto_pad = "VALID"|output_shape = [8,10]|output_shape = [10,12]|output_padding = [1,0], pads = [1,0,1,1]`>(x, w) })"}},
});

}  // namespace
}  // namespace opgraft::lowering::conv_transpose_rule
