#include "lower/masks.hpp"

#include <algorithm>
#include <ranges>

#include "lower/driver.hpp"

namespace opgraft::lowering::masks {
namespace {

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

/// A Slice of the first few rows.
bool is_head(const Site& at, Value value) {
  const Node* slice = at.driver().producer(value, "Slice");
  const auto is_zero = [&](std::size_t input) {
    const Constant* constant = at.driver().value(slice->input(input)).constant();
    return constant != nullptr && constant->ints() == Ints{0};
  };
  return slice != nullptr && is_zero(1) && (slice->input(3).empty() || is_zero(3)) && slice->input(4).empty();
}

/// Those after the first, in the shape of an Expand whose first extent is a count.
std::optional<Values> row_extents_of(const Site& at, const Node& expand) {
  const Value rows = at.driver().value(expand.input(0));
  const Value shape = at.driver().value(expand.input(1));
  if (!rows.has_rank() || !shape.is_static() || rows.rank() > shape.extent(0)) return std::nullopt;
  const auto is_count = [&](Value extent) {
    return extent.has_rank() && extent.dims() == Dims{1} && at.driver().is_data(extent);
  };
  Values extents;
  if (is_count(shape)) return extents;
  const Node* joined = at.driver().producer(shape, "Concat");
  if (joined == nullptr || !is_count(at.driver().value(joined->input(0)))) return std::nullopt;
  for (const std::string& input : joined->inputs | std::views::drop(1)) extents.push_back(at.driver().value(input));
  return extents;
}

}  // namespace

Value input_of(const Site& at, Value value, std::string_view op_type) {
  const Node* node = at.driver().producer(value, op_type);
  return node != nullptr ? at.driver().value(node->input(0)) : Value();
}

Value skipping(const Site& at, Value value, std::string_view op_type) {
  const Value input = input_of(at, value, op_type);
  return input ? input : value;
}

Value mask_of(const Site& at, Value positions) {
  positions = before_broadcast(at, positions);
  const Node* transpose = at.driver().producer(positions, "Transpose");
  if (transpose == nullptr || transpose->get<Ints>("perm").value_or(Ints{1, 0}) != Ints{1, 0}) return {};
  const Value mask = input_of(at, input_of(at, positions, "Transpose"), "NonZero");
  if (!mask.has_rank() || !at[0].has_rank() || mask.rank() > at[0].rank()) return {};
  for (std::int64_t axis = 0; axis < mask.rank(); ++axis) {
    const std::int64_t own = mask.extent(axis);
    const std::int64_t target = at[0].extent(axis);
    // A Where would broadcast an extent of 1, which the scatter does not.
    if (own != target && (own == 1 || std::min(own, target) >= 0)) return {};
  }
  // Each NonZero of an input has been given a cast of its own.
  const Value uncast = input_of(at, mask, "Cast");
  return uncast && uncast.type() == DataType::boolean ? uncast : mask;
}

Value unspread(const Site& at, Value mask) {
  Value rows = skipping(at, mask, "Expand");
  if (!appends_axes(at, rows)) return rows.has_rank() && rows.rank() == at[0].rank() ? rows : mask;
  while (appends_axes(at, rows)) rows = input_of(at, rows, "Unsqueeze");
  return rows;
}

Value Supply::widened() const {
  return row_extents && !row_extents->empty() ? expand(values, concat({Ints{1}, concat_all(*row_extents)})) : values;
}

Supply supply_of(const Site& at) {
  const bool is_cut = is_head(at, at[2]);
  const Value rows = skipping(at, is_cut ? input_of(at, at[2], "Slice") : at[2], "Reshape");
  const Node* expand = at.driver().producer(rows, "Expand");
  const std::optional<Values> extents = expand != nullptr ? row_extents_of(at, *expand) : std::nullopt;
  return {extents ? input_of(at, rows, "Expand") : rows, rows, extents, is_cut};
}

bool has_rows_of_target(const Site& at, Value rows, Value mask) {
  if (!rows.has_rank() || rows.rank() != at[0].rank() - mask.rank() + 1) return false;
  for (std::int64_t axis = 1; axis < rows.rank(); ++axis) {
    if (!same_extent(rows, axis, at[0], mask.rank() + axis - 1)) return false;
  }
  return true;
}

}  // namespace opgraft::lowering::masks
