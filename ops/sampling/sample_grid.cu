#include "sample_grid.hpp"

#include "../common/index.hpp"
#include "../common/share.hpp"

namespace opgraft::ops::sample_grid {

template <class T, class Coordinate>
struct Problem {
  const T* x;
  const Coordinate* grid;
  T* y;
  bool align_corners;
  int channels;
  int plane_size;
  int share;  ///< Channels for each thread.
  Divisor shares;
  Divisor points;
  SampledAxis axes[3] = {};

  OPGRAFT_HD float position(float coordinate, int extent) const {
    const auto size = static_cast<float>(extent);
    return align_corners ? (coordinate + 1) / 2 * (size - 1) : (((coordinate + 1) * size) - 1) / 2;
  }
};

template <int Rank, int Count, class T, class Coordinate>
struct Sample : Problem<T, Coordinate> {
  OPGRAFT_HD void operator()(int index) const {
    const Problem<T, Coordinate>& p = *this;
    const auto [rest, point] = p.points.divide(index);
    const auto [image, part] = p.shares.divide(rest);
    const Coordinate* coordinates = p.grid + (((image * p.points.value()) + point) * Rank);
    Taps<Count> taps[Rank];
    OPGRAFT_UNROLL
    for (int i = 0; i < Rank; ++i) {
      taps[i] = Taps<Count>::at(p.position(coordinates[Rank - 1 - i], p.axes[i].extent), p.axes[i]);
    }
    const int first = part * p.share;
    const int plane = (image * p.channels) + first;
    interpolate_channels<Rank>(taps, 1, std::min(p.share, p.channels - first), p.x + (plane * p.plane_size),
                               p.plane_size, p.y + ((plane * p.points.value()) + point), p.points.value());
  }
};

template <int Rank, class Device, class T, class Coordinate>
void sample(const Device& on, Mode mode, int threads, const Problem<T, Coordinate>& problem) {
  switch (mode) {
    case Mode::linear: return on.each(threads, Sample<Rank, linear_pixels, T, Coordinate>{problem});
    case Mode::nearest: return on.each(threads, Sample<Rank, nearest_pixel, T, Coordinate>{problem});
    case Mode::cubic: return on.each(threads, Sample<Rank, cubic_pixels, T, Coordinate>{problem});
  }
}

template <class Device, class T, class Coordinate>
void SampleGrid::run(Device on, In<T> x, In<Coordinate> grid, Out<T> y) const {
  if (indexable(y.size()) == 0) return;
  indexable(x.size());
  indexable(grid.size());
  const auto channels = static_cast<int>(x.dim(1));
  const int share = channels_per_thread(y.size(), channels);
  const int shares = divide_up(channels, share);
  Problem<T, Coordinate> problem{x.data(),      grid.data(),     y.data(),
                                 align_corners, channels,        static_cast<int>(x.stride(1)),
                                 share,         Divisor(shares), Divisor(y.stride(1))};
  for (int axis = 2; axis < x.rank(); ++axis) {
    problem.axes[axis - 2] = {float_indexable(x.dim(axis)), x.size() == 0 ? 0 : static_cast<int>(x.stride(axis)),
                              padding, align_corners};
  }
  const auto threads = static_cast<int>(y.size() / channels * shares);
  if (x.rank() == 4) {
    sample<2>(on, mode, threads, problem);
  } else {
    sample<3>(on, mode, threads, problem);
  }
}

OPGRAFT_SHARE_RUN(SampleGrid, In<float>, In<float>, Out<float>);
OPGRAFT_SHARE_RUN(SampleGrid, In<Half>, In<float>, Out<Half>);
OPGRAFT_SHARE_RUN(SampleGrid, In<Half>, In<Half>, Out<Half>);
OPGRAFT_OP(SampleGrid);

}  // namespace opgraft::ops::sample_grid
