// TensorScatter writes each sample's updates along one axis, from that sample's index on.
#include "lower/rule.hpp"

namespace opgraft::lowering::tensor_scatter_rule {
namespace {

Values rewrite(const Site& at) {
  const Value cache = at[0];
  const std::int64_t axis = at.axis(-2);
  Value place = positions(at[1], axis);
  if (at[2]) place = place + along(at[2], 0, cache.rank());
  if (at.word("mode", {"linear", "circular"}) == "circular") place = apply("Mod", {place, extent_of(cache, axis)});
  return {apply("ScatterElements", {cache, expand(place, shape_of(at[1])), at[1]}, {{"axis", axis}})};
}

const Registered rule({
    .name = "tensor_scatter",
    .operators = "TensorScatter",
    .check = if_unlisted,
    .rewrite = rewrite,
    .examples =
        {{24,
          R"((float[2,3,6,N] x, float[2,3,2,N] u) => (y) <int64[2] i = {1,`k:4|5`}> { y = TensorScatter<mode = "`k:linear|circular`">(x, u`, i|`) })"}},
});

}  // namespace
}  // namespace opgraft::lowering::tensor_scatter_rule
