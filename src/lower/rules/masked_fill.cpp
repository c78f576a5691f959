// PyTorch exports x[mask] = values as a scatter to the mask's true positions, with as many updates as it counts.
// Where it can be, that becomes a Where, whose shapes do not depend on the data.
#include <algorithm>
#include <map>

#include "lower/driver.hpp"
#include "lower/masks.hpp"

namespace opgraft::lowering::masked_fill_rule {
namespace {

using namespace masks;

Value number_of(const Site& at) {
  Value updates = at[2];
  while (updates && !(updates.is_static() && element_count(updates.dims()) == 1)) {
    const Value reshaped = input_of(at, updates, "Reshape");
    updates = reshaped ? reshaped : input_of(at, updates, "Expand");
  }
  return updates;
}

/// The TorchScript exporter takes as many values as there are positions. That is all of them, if they are rows like
/// the target's.
Value uncut(const Site& at, Value mask) {
  const Supply supply = supply_of(at);
  const bool takes_all = !supply.is_cut || (!supply.rows.is_static() && has_rows_of_target(at, supply.rows, mask));
  return takes_all ? supply.rows : at[2];
}

/// The updates as they would be for every element, if they follow one by one from others that the mask selects.
class Unselected {
 public:
  explicit Unselected(const Site& at)
      : at_(&at),
        mask_(unspread(at, mask_of(at, at[1]))),
        updates_(skipping(at, uncut(at, mask_), "Expand")),
        exists_(!at[2].is_static() && follow(updates_)) {}

  bool exists() const { return exists_; }

  Value write() {
    for (Node& step : steps_) {
      const std::string selected = std::exchange(step.outputs, {}).front();
      for (std::string& input : step.inputs) input = whole_.at(input).name();
      whole_[selected] = at_->driver().add(step, 1).front();
    }
    return whole_.at(updates_.name());
  }

 private:
  bool fits_target(Value source) const {
    const Value target = (*at_)[0];
    if (!source.has_rank() || source.rank() != target.rank()) return false;
    const auto may_fit = [](std::int64_t given, std::int64_t wanted) { return wanted < 0 || given <= wanted; };
    return std::ranges::equal(source.dims(), target.dims(), may_fit);
  }

  bool follow(Value value) {
    constexpr std::size_t most_values = 64;
    if (whole_.contains(value.name())) return true;
    if (whole_.size() > most_values || !value.has_rank()) return false;
    const Driver& driver = at_->driver();
    whole_[value.name()] = value;
    const std::int64_t row_rank = (*at_)[0].rank() - mask_.rank();
    if (value.is_static()) return value.rank() <= row_rank || (value.rank() == 1 && value.dims().front() == 1);
    if (const Node* gather = driver.producer(value, "GatherND")) {
      const Value source = whole_[value.name()] = input_of(*at_, value, "GatherND");
      const Value mask = mask_of(*at_, at_->driver().value(gather->input(1)));
      return mask && mask.name() == mask_.name() && gather->get<std::int64_t>("batch_dims").value_or(0) == 0 &&
             fits_target(source);
    }
    for (const char* op_type : {"Abs", "Add", "Cast", "Cos", "Div", "Exp", "Log", "Max", "Min", "Mul", "Neg", "Pow",
                                "Reciprocal", "Relu", "Sigmoid", "Sin", "Sqrt", "Sub", "Tanh"}) {
      const Node* node = driver.producer(value, op_type);
      // An integer that the mask spared may be a zero.
      if (node == nullptr || (node->is("Div") && !value.is_floating())) continue;
      const auto follows = [&](const std::string& input) { return follow(at_->driver().value(input)); };
      if (!std::ranges::all_of(node->inputs, follows)) return false;
      steps_.emplace_back(node->op_type, node->inputs, node->outputs, node->attributes);
      return true;
    }
    return false;
  }

  const Site* at_;
  Value mask_;
  Value updates_;
  std::map<std::string, Value> whole_;
  std::vector<Node> steps_;  ///< Each after those that it reads.
  bool exists_;
};

/// For each element of the target, the update that is next in turn there.
Value dealt_out(const Site& at, Value mask) {
  const Supply supply = supply_of(at);
  const Value source = reshape(supply.widened(), Ints{-1});
  const Value shape = shape_of(at[0]);
  const Value taken = reshape(expand(cast(mask, DataType::int32), shape), Ints{-1});
  Value turns = apply("CumSum", {taken, 0.}, {{"exclusive", 1}});
  if (supply.row_extents) {
    turns = apply("Mod", {turns, apply("Max", {cast(shape_of(source), DataType::int32), 1.})});
  }
  // Those after the last true element read one more.
  const Value padded = concat({source, reshape(values_of({source, 0.}).back(), Ints{1})});
  return reshape(gather(padded, turns), shape);
}

/// TensorRT 8 cannot deal out values whose number depends on the data, but it can scatter them as the rows they are.
Value scattered_rows(const Site& at) {
  const Supply supply = supply_of(at);
  const Value mask = unspread(at, mask_of(at, at[1]));
  const Value rows = transpose(apply("NonZero", {expand(mask, shape_of(at[0], 0, mask.rank()))}), {1, 0});
  const Value values = supply.widened();
  return apply("ScatterND",
               {at[0], rows, supply.is_cut ? slice_between(values, 0, Ints{0}, extent_of(rows, 0)) : values});
}

bool can_scatter_rows(const Site& at) {
  const Supply supply = supply_of(at);
  const Value spread = mask_of(at, at[1]);
  const Value mask = unspread(at, spread);
  const bool is_done = !supply.row_extents && mask.rank() == spread.rank();
  return !is_done && has_rows_of_target(at, supply.rows, mask) && supply.values.rank() == supply.rows.rank();
}

bool has_late_supply(const Site& at) { return at.driver().has_late_shape(supply_of(at).values); }

Finding check(const Site& at) {
  if (at.node().get<std::string>("reduction").value_or("none") != "none" || !mask_of(at, at[1])) return {};
  return at.gap("masked_fill",
                number_of(at) || Unselected(at).exists() || !has_late_supply(at) || can_scatter_rows(at));
}

Values rewrite(const Site& at) {
  const Value number = number_of(at);
  Unselected unselected(at);
  if (!number && !unselected.exists() && has_late_supply(at)) return {scattered_rows(at)};
  const Value mask = cast(mask_of(at, at[1]), DataType::boolean);
  const Value spread = unsqueeze(mask, axes_between(mask.rank(), at[0].rank()));
  if (number) return {where(spread, reshape(number, Ints()), at[0])};
  return {where(spread, unselected.exists() ? unselected.write() : dealt_out(at, spread), at[0])};
}

const Registered rule({
    .name = "masked_fill",
    .operators = "ScatterND",
    .check = check,
    .rewrite = rewrite,
    .examples =
        {{20, R"((float[N,4] x, bool[`k:N,4|N`] mask) => (y) <float v = {7}, int64[1] four = {4}> {
                    found = NonZero(mask)  rows = Transpose(found)  count = Shape<end = 1>(rows)
                    shape = Concat<axis = 0>(count`k:|, four`)  u = Expand(v, shape)  y = ScatterND(x, rows, u) })"},
         {20, R"((float[`N|5`,4] x) => (y) <float zero = {0}, float v = {7}, int64[1] all = {-1}> {
                    mask = Greater(x, zero)  found = NonZero(mask)  rows = Transpose(found)
                    flat = Reshape(mask, all)  ones = Cast<to = 7>(flat)  count = ReduceSum(ones)
                    s = GatherND(x, rows)  t = `Mul(s, v)|Log(s)|Neg(v)`  w = `Add(t, s)|Neg(t)`
                    e = Expand(w, count)  u = Reshape(e, all)  y = ScatterND(x, rows, u) })"},
         {17, R"((float[N,M] x) => (y) <float zero = {0}, int64[1] all = {-1}, int64[1] first = {0}> {
                    mask = Greater(x, zero)  found = NonZero(mask)  rows = Transpose(found)  s = GatherND(x, rows)
                    w = `Exp|Neg`(s)  size = Shape(x)  spread = Expand(mask, size)  each = NonZero(spread)
                    places = Transpose(each)  count = Shape<end = 1>(places)  flat = Reshape(w, all)
                    u = Slice(flat, first, count, first)  y = ScatterND(x, places, u) })"},
         {20,
          R"((float[N,4] x, bool[N] mask) => (y) <float[4] v = {1,2,3,4}, int64[1] all = {-1}, int64[1] four = {4}> {
                    found = NonZero(mask)  rows = Transpose(found)  s = GatherND(x, rows)  w = `Mul(s, v)|Neg(v)`
                    column = Unsqueeze(mask, all)  size = Shape(x)  spread = Expand(column, size)
                    each = NonZero(spread)  places = Transpose(each)  ones = Cast<to = 7>(mask)  count = ReduceSum(ones)
                    shape = Concat<axis = 0>(count, four)  e = Expand(w, shape)  u = Reshape(e, all)
                    y = ScatterND(x, places, u) })"},
         {17, R"((`float|int32`[N,4] x, bool[N,4] mask) => (y) <int64[1] all = {-1}, int64[1] first = {0}> {
                    found = NonZero(mask)  places = Transpose(found)  count = Shape<end = 1>(places)
                    source = `Transpose(x)|Concat<axis = 1>(x, x)`  flat = Reshape(source, all)
                    u = Slice(flat, first, count, first)  y = ScatterND(x, places, u) })"},
         {17, R"((float[N,4] x, bool[N] mask, float[4,`4|1`] v) => (y) <int64[1] four = {4}> {
                    found = NonZero(mask)  rows = Transpose(found)  s = GatherND(x, rows)  w = MatMul(s, v)
                    ones = Cast<to = 7>(mask)  count = ReduceSum(ones)  shape = Concat<axis = 0>(count, four)
                    u = Expand(w, shape)  y = ScatterND(x, rows, u) })"}},
});

}  // namespace
}  // namespace opgraft::lowering::masked_fill_rule
