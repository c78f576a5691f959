// Reads back the mask and the values from the scatter that PyTorch's exporters write for x[mask] = values.
#pragma once

#include <optional>

#include "lower/site.hpp"

namespace opgraft::lowering::masks {

/// The first input of the node that writes `value`, if it is of that operator.
Value input_of(const Site& at, Value value, std::string_view op_type);
/// The same, or else `value`.
Value skipping(const Site& at, Value value, std::string_view op_type);

/// The mask over the scatter's target whose true positions these are, if they are.
Value mask_of(const Site& at, Value positions);
/// The mask is spread over the target's shape before the scatter, and one of rows over their elements.
Value unspread(const Site& at, Value mask);

/// The updates before they were repeated, flattened and cut to suit the mask's count.
struct Supply {
  Value values;
  /// After they were repeated, and before the rest.
  Value rows;
  /// The extents of a row, if they were repeated.
  std::optional<Values> row_extents;
  bool is_cut = false;

  /// `values` with whole rows.
  Value widened() const;
};

Supply supply_of(const Site& at);
/// Whether all but the first axis of `rows` are those of the target that the mask does not cover.
bool has_rows_of_target(const Site& at, Value rows, Value mask);

}  // namespace opgraft::lowering::masks
