// SampleGrid: ONNX's GridSample in two or three dimensions.
#pragma once

#include <opgraft/op.hpp>

#include "../common/choice.hpp"
#include "../common/packet.hpp"
#include "taps.hpp"

namespace opgraft::ops::sample_grid {

using namespace kit;

enum class Mode : std::uint8_t { linear, nearest, cubic };

struct SampleGrid {
  static constexpr Id id{"opgraft", "SampleGrid", 1};
  static constexpr bool independent_rows = true;
  static constexpr std::array input_names{"x", "grid"};
  static constexpr std::array output_names{"y"};
  static constexpr std::array examples{"B,C,4,5,6 B,2,3,W,3@-1.2..1.2 C=1..9 W=1..50 padding_mode=reflection"};
  using Dtypes = FloatsAndCoordinates;

  Attr<"mode", std::string_view> mode_name = "linear";
  Attr<"padding_mode", std::string_view> padding_name = "zeros";
  Attr<"align_corners", bool> align_corners = false;
  Mode mode = Mode::linear;
  Padding padding = Padding::zeros;

  void validate() {
    mode = choose<Mode>("mode", *mode_name, {"linear", "nearest", "cubic"});
    padding = choose<Padding>("padding_mode", *padding_name, {"zeros", "border", "reflection"});
  }

  static Shape<> shape(Shape<> x, const Shape<>& grid) {
    require(x.rank() == 4 || x.rank() == 5, "x must have 4 or 5 axes, not ", x);
    require(grid.rank() == x.rank() && may_equal(grid[0], x[0]) && may_equal(grid[-1], x.rank() - 2), "for x ", x,
            ", grid must be ", x.rank() == 4 ? "[N,H,W,2]" : "[N,D,H,W,3]", ", not ", grid);
    for (int axis = 2; axis < x.rank(); ++axis) x[axis] = grid[axis - 1];
    return x;
  }

  std::size_t workspace(const Shape<>& x) const {
    if (x.rank() != 5 || mode != Mode::linear) return 0;
    return Workspace::bytes<Packet<float>>(x[0] * ceil_div(x[1], full_packet<float>) * x[2] * x[3] * x[4]);
  }

  template <class Device, class T, class Coordinate>
  void run(Device on, In<T> x, In<Coordinate> grid, Out<T> y) const;
};

}  // namespace opgraft::ops::sample_grid
