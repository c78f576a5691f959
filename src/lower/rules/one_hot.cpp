// OneHot chooses its second value where the position on a new axis is the index.
#include "lower/rule.hpp"

namespace opgraft::lowering::one_hot_rule {
namespace {

Values rewrite(const Site& at) {
  const std::int64_t rank = at[0].rank() + 1;
  const std::int64_t axis = (at.integer("axis", -1) + rank) % rank;
  const Value depth = reshape(cast(at[1], DataType::int64), Ints());
  const Value given = unsqueeze(cast(at[0], DataType::int64), {axis});
  const Value index = where(less(given, 0.), given + depth, given);
  return {where(equal(along(iota(depth), axis, rank), index), gather(at[2], Ints{1}), gather(at[2], Ints{0}))};
}

const Registered rule({
    .name = "one_hot",
    .operators = "OneHot",
    .check = if_unlisted,
    .rewrite = rewrite,
    .examples =
        {{17,
          R"((int64[N,3] x) => (y) <float[2] values = {0.5,2}, int64 zero = {0}> { s = Shape(x)  depth = Gather(s, zero)  y = OneHot<axis = `0|1|-1`>(x, depth, values) })"},
         {17,
          R"((int64[N,3] x) => (y) <`float|int64`[2] values = {0,1}, int64 depth = {4}> { y = OneHot<axis = `0|-1`>(x, depth, values) })"}},
});

}  // namespace
}  // namespace opgraft::lowering::one_hot_rule
