// PyTorch exports x[mask] = number as a scatter to the mask's true positions. That is a Where, whose shapes do not
// depend on the data.
#include "lower/driver.hpp"

namespace opgraft::lowering::masked_fill_rule {
namespace {

Value input_of(const Site& at, Value value, std::string_view op_type) {
  const Node* node = at.driver().producer(value, op_type);
  return node != nullptr ? at.driver().value(node->input(0)) : Value();
}

Value mask_of(const Site& at) {
  const Node* transpose = at.driver().producer(at[1], "Transpose");
  if (transpose == nullptr || transpose->get<Ints>("perm").value_or(Ints{1, 0}) != Ints{1, 0}) return {};
  const Value mask = input_of(at, input_of(at, at[1], "Transpose"), "NonZero");
  return mask.has_rank() && at[0].has_rank() ? mask : Value();
}

Value number_of(const Site& at) {
  Value updates = at[2];
  while (updates && !(updates.is_static() && element_count(updates.dims()) == 1)) {
    const Value reshaped = input_of(at, updates, "Reshape");
    updates = reshaped ? reshaped : input_of(at, updates, "Expand");
  }
  return updates;
}

Finding check(const Site& at) {
  return at.gap("masked_fill",
                at.node().get<std::string>("reduction").value_or("none") == "none" && mask_of(at) && number_of(at));
}

Values rewrite(const Site& at) {
  const Value mask = cast(mask_of(at), DataType::boolean);
  return {where(unsqueeze(mask, axes_between(mask.rank(), at[0].rank())), reshape(number_of(at), Ints()), at[0])};
}

const Registered rule({
    .name = "masked_fill",
    .operators = "ScatterND",
    .check = check,
    .rewrite = rewrite,
    .examples = {{20, R"((float[N,4] x, bool[`k:N,4|N`] mask) => (y) <float v = {7}, int64[1] four = {4}> {
                    found = NonZero(mask)  rows = Transpose(found)  count = Shape<end = 1>(rows)
                    shape = Concat<axis = 0>(count`k:|, four`)  u = Expand(v, shape)  y = ScatterND(x, rows, u) })"}},
});

}  // namespace
}  // namespace opgraft::lowering::masked_fill_rule
