// AlignRois: ONNX's RoiAlign. Its average is the deformable pool's, without offsets.
#include <opgraft/op.hpp>

#include "../common/arithmetic.hpp"
#include "../common/choice.hpp"
#include "deformable_pool/pool.hpp"

namespace opgraft::ops::align_rois {

using namespace kit;
using namespace deformable_pool;

enum class Mode : std::uint8_t { average, max };

/// As ONNX has it: the largest of the samples' weighted neighbours, where a sample outside the features gives 0.
template <class T>
OPGRAFT_HD float largest_neighbour(const Problem<T>& problem, int bin, int channel) {
  const Samples ys = problem.samples(bin, y_axis);
  const Samples xs = problem.samples(bin, x_axis);
  if (ys.count == 0 || xs.count == 0) return 0;
  const T* plane = problem.plane(problem.image_of(bin), channel);
  float largest = ys.last - ys.first < ys.count || xs.last - xs.first < xs.count ? 0 : -INFINITY;
  const auto consider = [&](float value) { largest = exceeds(value, largest) ? value : largest; };
  for (int i = ys.first; i < ys.last; ++i) {
    const Tap y = ys.tap(i, problem.height);
    const T* upper = plane + (std::int64_t{y.low} * problem.width);
    const T* lower = plane + (std::int64_t{y.high} * problem.width);
    for (int j = xs.first; j < xs.last; ++j) {
      const Tap x = xs.tap(j, problem.width);
      if (y.inside && x.inside) {
        consider((1 - y.high_weight) * (1 - x.high_weight) * upper[x.low]);
        consider((1 - y.high_weight) * x.high_weight * upper[x.high]);
        consider(y.high_weight * (1 - x.high_weight) * lower[x.low]);
        consider(y.high_weight * x.high_weight * lower[x.high]);
      } else {
        consider(0);
      }
    }
  }
  return largest;
}

template <class Device, class T>
void pool_largest(const Device& on, const Problem<T>& problem) {
  on.each(std::int64_t{problem.bin_count} * problem.channels, [=] OPGRAFT_HD(std::int64_t index) {
    const auto bin = static_cast<int>(index % problem.bin_count);
    const auto channel = static_cast<int>(index / problem.bin_count);
    problem.output(bin, channel) = largest_neighbour(problem, bin, channel);
  });
}

struct AlignRois {
  static constexpr Id id{"opgraft", "AlignRois", 1};
  static constexpr std::array input_names{"x", "rois", "batch_indices"};
  static constexpr std::array output_names{"y"};
  static constexpr std::array examples{
      "2,C,12,16 R,4@0..1.9 int32:R@0..1 C=1..20 R=1..100 output_height=3 output_width=4 spatial_scale=8"};
  using Dtypes = FloatsAndCoordinates;

  Attr<"mode", std::string_view> mode_name = "avg";
  Attr<"output_height", int, AtLeast<1>, AtMost<1024>> output_height = 1;
  Attr<"output_width", int, AtLeast<1>, AtMost<1024>> output_width = 1;
  Attr<"sampling_ratio", int, AtMost<1024>> sampling_ratio = 0;
  Attr<"spatial_scale", float> spatial_scale = 1.F;
  Attr<"aligned", bool> aligned = true;
  Mode mode = Mode::average;

  void validate() { mode = choose<Mode>("mode", *mode_name, {"avg", "max"}); }

  Shape<4> shape(const Shape<4>& x, const Shape<2>& rois, const Shape<1>& batch_indices) const {
    require(may_equal(rois[1], 4), "rois must be [R,4], not ", rois);
    require(may_equal(batch_indices[0], rois[0]), "batch_indices ", batch_indices, " must match rois ", rois);
    return {rois[0], x[1], *output_height, *output_width};
  }

#ifdef __CUDACC__
  std::size_t cuda_workspace(const Shape<4>& x) const { return mode == Mode::average ? pool_workspace(x) : 0; }
#endif

  template <class Device, class T, class Coordinate>
  void run(Device on, In<T, 4> x, In<Coordinate, 2> rois, In<int, 1> batch_indices, Out<T, 4> y) const {
    const Problem<T> problem = pose<T>({output_height, output_width, spatial_scale, sampling_ratio, 0, aligned}, x,
                                       Rois::of(rois.data(), batch_indices.data()), nullptr, y);
    if (mode == Mode::average) {
      pool(on, problem);
    } else {
      pool_largest(on, problem);
    }
  }
};
OPGRAFT_OP(AlignRois);

}  // namespace opgraft::ops::align_rois
