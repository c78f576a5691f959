// Finds out what four columns mean by how they follow an object across the picture.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "vision/layouts/binding.hpp"
#include "vision/layouts/heads.hpp"

namespace opgraft::conversion {

struct BoxForm {
  bool corners = false;
  bool swapped = false;  ///< The columns that were taken for x hold y.
  Space space = Space::pixels;
  /// Where the boxes' centres were, in pixels, for objects at `place` in the input. Nothing if none was followed.
  std::optional<std::array<float, 2>> centre = {};
  std::array<float, 2> place = {};

  [[nodiscard]] std::array<Columns, 4> x_first(const std::array<Columns, 4>& box) const {
    return swapped ? std::array{box[1], box[0], box[3], box[2]} : box;
  }
};

/// For rows that begin with the cells of `grid`. Nothing unless they hold the boxes of those cells in a known form.
std::optional<BoxForm> form_on_grid(const Export& original, const RowValues& values, const std::array<Columns, 4>& box,
                                    const Head& grid);

/// How far a column moves for each pixel that its cell lies further right.
float slope_on_grid(const RowValues& values, const Columns& column, const Head& grid);

/// The tail's outputs for heads that see objects only at the top right, and only at the bottom left. A picture of noise
/// would get nothing past an NMS.
struct Plants {
  std::array<Tensors, 2> outputs;
  std::array<std::array<float, 2>, 2> places;  ///< x and y, in pixels.
  float stride = 0;
};

/// Nothing if the tail has no heads, or cannot run on those.
std::optional<Plants> plant_objects(Export& original, const Tail& tail);

/// For final rows. Nothing unless the best of them follow the planted objects in a known form.
std::optional<BoxForm> form_of_plants(const Export& original, const Plants& plants, const Binding& binding);

}  // namespace opgraft::conversion
