// MaxUnpool scatters its values into zeros, at indices that count through the whole result.
#include "lower/rule.hpp"

namespace opgraft::lowering::max_unpool_rule {
namespace {

Values rewrite(const Site& at) {
  const Value x = at[0];
  const std::int64_t axes = x.rank() - 2;
  const Ints strides = at.list("strides", axes, 1);
  const Ints pads = at.list("pads", 2 * axes, 0);
  Ints borders = at.list("kernel_shape", axes, 1);
  for (std::int64_t i = 0; i < axes; ++i) borders[i] -= pads[i] + pads[i + axes];
  const Value shape = at[2] ? at[2] : concat({shape_of(x, 0, 2), (shape_of(x, 2) - 1.) * strides + borders});
  const Value empty = zeros(reduce("ReduceProd", shape, {0}), x.known_type());
  return {reshape(apply("ScatterND", {empty, reshape(at[1], Ints{-1, 1}), reshape(x, Ints{-1})}), shape)};
}

const Registered rule({
    .name = "max_unpool",
    .operators = "MaxUnpool",
    .check = if_unlisted,
    .rewrite = rewrite,
    .examples = {{17,
                  R"((float[N,3,6,8] x) => (y) { p, i = MaxPool<kernel_shape = [2,2], strides = [2,2]>(x)  s = Shape(x)
                    y = MaxUnpool<kernel_shape = [2,2], strides = [2,2]>(p, i`, s|`) })"}},
});

}  // namespace
}  // namespace opgraft::lowering::max_unpool_rule
