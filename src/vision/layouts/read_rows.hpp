// Turns the outputs that a layout of rows was found in into what Detect reads.
#pragma once

#include "vision/layouts/box_form.hpp"

namespace opgraft::conversion {

/// Whether Detect can read the one output as it is. `box` is x, y, and the far corner or the size.
bool is_read_in_place(const Binding& binding, const std::array<Columns, 4>& box);

/// The rows' arrangement, if they are read in place.
RowLayout row_layout(const Binding& binding);

/// Adds whatever nodes it takes to put the columns in Detect's order.
Decoding read_decoded_rows(Export& original, const Binding& binding, const BoxForm& form, std::int64_t classes);

/// Turns rows that still hold their heads' values back into heads. The caller fills in any anchors.
Decoding read_raw_rows(Export& original, const Binding& binding, const Coding& coding, std::vector<Head> grids,
                       std::int64_t classes);

struct PointForm {
  Space space = Space::pixels;
  bool swapped = false;  ///< Each has its y first.
};

/// The columns that tasks beyond boxes read, as the export has decoded them.
std::vector<Carried> read_extras(Export& original, const Binding& binding, const BoxForm& form,
                                 const PointForm& points);

}  // namespace opgraft::conversion
