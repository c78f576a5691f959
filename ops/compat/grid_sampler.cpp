#include "../sampling/sample_grid.hpp"

namespace opgraft::ops::sample_grid {

/// MMDeploy's and MMCV's GridSample, whose modes are PyTorch's numbers.
struct GridSampler {
  static constexpr Id id{"opgraft", "grid_sampler", 1};
  static constexpr std::array aliases{Alias{id.name, "mmdeploy"}, Alias{id.name, "mmcv"}, Alias{id.name}};
  static constexpr bool independent_rows = true;
  static constexpr bool launches_kernels = true;
  static constexpr std::array input_names{"x", "grid"};
  static constexpr std::array output_names{"y"};
  static constexpr std::array examples{"B,C,5,6 B,3,W,2@-1.2..1.2 C=1..9 W=1..50 interpolation_mode=2 padding_mode=1"};
  using Dtypes = FloatsAndCoordinates;

  Attr<"interpolation_mode", int, AtLeast<0>, AtMost<2>> mode = 0;
  Attr<"padding_mode", int, AtLeast<0>, AtMost<2>> padding = 0;
  Attr<"align_corners", bool> align_corners = false;

  SampleGrid standard() const {
    SampleGrid op;
    op.mode_name = std::array{"linear", "nearest", "cubic"}[mode];
    op.padding_name = std::array{"zeros", "border", "reflection"}[padding];
    op.align_corners = align_corners;
    op.validate();
    return op;
  }

  static Shape<> shape(const Shape<>& x, const Shape<>& grid) { return SampleGrid::shape(x, grid); }
  std::size_t workspace(const Shape<>& x) const { return standard().workspace(x); }

  template <class Device, class T, class Coordinate>
  void run(Device on, In<T> x, In<Coordinate> grid, Out<T> y) const {
    standard().run(on, x, grid, y);
  }
};
OPGRAFT_OP(GridSampler);

}  // namespace opgraft::ops::sample_grid
