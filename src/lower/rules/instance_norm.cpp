// InstanceNormalization is standardisation over the spatial axes, then a scale and a bias for each channel.
#include "lower/rule.hpp"
#include "lower/statistics.hpp"

namespace opgraft::lowering::instance_norm_rule {
namespace {

Finding check(const Site& at) {
  return at.gap("instance_norm") |
         at.gap("instance_norm_rank", at[0].has_rank() && (at[0].rank() < 3 || at[0].rank() > 5));
}

Values rewrite(const Site& at) {
  const std::int64_t rank = at[0].rank();
  const Value values = standardize(at[0], axes_between(2, rank), at.real("epsilon", 1e-5F)).values;
  return {values * along(at[1], 1, rank) + along(at[2], 1, rank)};
}

const Registered rule({
    .name = "instance_norm",
    .operators = "InstanceNormalization",
    .check = check,
    .rewrite = rewrite,
    .examples =
        {{17,
          R"((float[N,3,`8|4,M|2,3,4|2,2,2,3`] x, float[3] w, float[3] b) => (y) { y = InstanceNormalization(x, w, b) })"}},
    .in_float32 = true,
});

}  // namespace
}  // namespace opgraft::lowering::instance_norm_rule
