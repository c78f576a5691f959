// PyTorch exports x[mask] = values as a scatter to the mask's true positions. If the values are one number, or follow
// element by element from others that the mask selects, that is a Where, whose shapes do not depend on the data.
#include <algorithm>
#include <map>

#include "lower/driver.hpp"

namespace opgraft::lowering::masked_fill_rule {
namespace {

Value input_of(const Site& at, Value value, std::string_view op_type) {
  const Node* node = at.driver().producer(value, op_type);
  return node != nullptr ? at.driver().value(node->input(0)) : Value();
}

bool appends_axes(const Site& at, Value value) {
  const Node* node = at.driver().producer(value, "Unsqueeze");
  const Constant* axes = node != nullptr ? at.driver().value(node->input(1)).constant() : nullptr;
  if (axes == nullptr || !value.has_rank()) return false;
  const Ints added = axes->ints();
  return std::ranges::all_of(added, [&](auto axis) { return value.axis(axis) >= value.rank() - std::ssize(added); });
}

/// The default exporter makes a vector's positions a vector, broadcasts that with itself, and makes it a column again.
Value before_broadcast(const Site& at, Value positions) {
  if (!appends_axes(at, positions) || positions.rank() != 2) return positions;
  const Node* expand = at.driver().producer(input_of(at, positions, "Unsqueeze"), "Expand");
  if (expand == nullptr) return positions;
  const Node* widest = at.driver().producer(input_of(at, at.driver().value(expand->input(1)), "Shape"), "Max");
  const Value column = input_of(at, at.driver().value(expand->input(0)), "Squeeze");
  const bool is_column = column.has_rank() && column.rank() == 2 && column.extent(1) == 1;
  return is_column && widest != nullptr && widest->inputs == Strings{expand->input(0)} ? column : positions;
}

/// The mask whose true positions these are.
Value mask_of(const Site& at, Value given) {
  const Value positions = before_broadcast(at, given);
  const Node* transpose = at.driver().producer(positions, "Transpose");
  if (transpose == nullptr || transpose->get<Ints>("perm").value_or(Ints{1, 0}) != Ints{1, 0}) return {};
  const Value mask = input_of(at, input_of(at, positions, "Transpose"), "NonZero");
  if (!mask.has_rank() || !at[0].has_rank()) return {};
  // Each NonZero of an input has been given a cast of its own.
  const Value uncast = input_of(at, mask, "Cast");
  return uncast && uncast.type() == DataType::boolean ? uncast : mask;
}

Value number_of(const Site& at) {
  Value updates = at[2];
  while (updates && !(updates.is_static() && element_count(updates.dims()) == 1)) {
    const Value reshaped = input_of(at, updates, "Reshape");
    updates = reshaped ? reshaped : input_of(at, updates, "Expand");
  }
  return updates;
}

Value skipping(const Site& at, Value value, std::string_view op_type) {
  const Value input = input_of(at, value, op_type);
  return input ? input : value;
}

/// The mask is spread over the target's shape before the scatter, and one of rows over their elements.
Value unspread(const Site& at, Value mask) {
  Value rows = skipping(at, mask, "Expand");
  if (!appends_axes(at, rows)) return rows.has_rank() && rows.rank() == at[0].rank() ? rows : mask;
  while (appends_axes(at, rows)) rows = input_of(at, rows, "Unsqueeze");
  return rows;
}

/// The TorchScript exporter takes as many values as there are positions. That is all of them, if they are rows like
/// the target's.
Value uncut(const Site& at, std::int64_t mask_rank) {
  const Node* slice = at.driver().producer(at[2], "Slice");
  const Constant* starts = slice != nullptr ? at.driver().value(slice->input(1)).constant() : nullptr;
  if (starts == nullptr || starts->ints() != Ints{0} || !slice->input(4).empty()) return at[2];
  const Value flat = input_of(at, at[2], "Slice");
  const Value rows = skipping(at, flat, "Reshape");
  if (!rows.has_rank() || rows.is_static() || rows.rank() != at[0].rank() - mask_rank + 1) return at[2];
  for (std::int64_t axis = 1; axis < rows.rank(); ++axis) {
    if (!same_extent(rows, axis, at[0], mask_rank + axis - 1)) return at[2];
  }
  return flat;
}

/// The updates as they would be for every element, selected or not.
class Unselected {
 public:
  explicit Unselected(const Site& at)
      : at_(&at),
        mask_(unspread(at, mask_of(at, at[1]))),
        updates_(skipping(at, skipping(at, uncut(at, mask_.rank()), "Reshape"), "Expand")),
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

Finding check(const Site& at) {
  return at.gap("masked_fill", at.node().get<std::string>("reduction").value_or("none") == "none" &&
                                   mask_of(at, at[1]) && (number_of(at) || Unselected(at).exists()));
}

Values rewrite(const Site& at) {
  const Value mask = cast(mask_of(at, at[1]), DataType::boolean);
  const Value spread = unsqueeze(mask, axes_between(mask.rank(), at[0].rank()));
  if (const Value number = number_of(at)) return {where(spread, reshape(number, Ints()), at[0])};
  return {where(spread, Unselected(at).write(), at[0])};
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
                    y = ScatterND(x, places, u) })"}},
});

}  // namespace
}  // namespace opgraft::lowering::masked_fill_rule
