// SuppressBoxes fills a fixed number of rows for each class, and NonZero finds those that hold a box.
#include <algorithm>
#include <limits>

#include "lower/driver.hpp"
#include "lower/rule.hpp"

namespace opgraft::lowering::non_max_suppression_rule {
namespace {

constexpr std::int64_t most_candidates = 5000;

Finding check(const Site& at) {
  const Dims scores = at[1].has_rank() ? at[1].dims() : Dims();
  const bool is_one_short_list =
      scores.size() == 3 && scores[0] == 1 && scores[1] == 1 && scores[2] >= 0 && scores[2] <= most_candidates;
  return at.gap("nms", !(is_one_short_list && at[2] && at[4]) && !at.driver().target().stock_plugins);
}

Values rewrite(const Site& at) {
  const auto threshold = [&](Value given, float absent) {
    return given ? reshape(given, Ints{1}) : at.constant(Constant::list(Floats{absent}));
  };
  const bool is_computed = at[2] && at[2].constant() == nullptr;
  const std::int64_t limit = is_computed ? INT32_MAX
                             : at[2]     ? std::min<std::int64_t>(at[2].ints().at(0), INT32_MAX)
                                         : 0;
  if (limit <= 0) return {at.constant(Tensor(DataType::int64, {0, 3}))};
  const Value rows = graft(
      "SuppressBoxes", {at[0], at[1], threshold(at[3], 0), threshold(at[4], -std::numeric_limits<float>::infinity())},
      {{"limit", limit}, {"center_point_box", at.integer("center_point_box")}});
  // In numbers, since TensorRT 8.5 has no truth values for boxes that were themselves selected.
  Value is_kept = cast(gather(rows, Constant::scalar<std::int64_t>(0), 1), DataType::float32) + 1.;
  if (is_computed) {
    const Value place = apply("Mod", {iota(extent_of(rows, 0)), extent_of(at[1], 2)});
    is_kept = is_kept * apply("Relu", {cast(reshape(at[2], Ints{1}) - place, DataType::float32)});
  }
  return {gather(rows, true_positions(is_kept))};
}

const Registered rule({
    .name = "non_max_suppression",
    .operators = "NonMaxSuppression",
    .check = check,
    .rewrite = rewrite,
    .examples =
        {{17,
          R"((float[`b:1|2`,40,4] boxes, float[`b:1|2`,`1|3`,40] scores) => (y) <int64[1] most = {`3|9223372036854775807`}, float[1] iou = {0.2}, float[1] least = {0.5}> {
           y = NonMaxSuppression(boxes, scores, most, iou`, least|`) })"},
         {17, R"((float[1,40,4] b, float[1,N,40] scores) => (y) <int64[1] one = {1}, float[1] iou = {0.3}> {
           boxes = Abs(b)  s = Shape(scores)  most = Gather(s, one)  y = NonMaxSuppression<center_point_box = 1>(boxes, scores, most, iou) })"}},
    .in_float32 = true,
});

}  // namespace
}  // namespace opgraft::lowering::non_max_suppression_rule
