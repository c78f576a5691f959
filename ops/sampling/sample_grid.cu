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

  template <int Rank, int Count>
  OPGRAFT_HD void find_taps(int image, int point, Taps<Count> (&taps)[Rank]) const {
    const Coordinate* coordinates = grid + (((image * points.value()) + point) * Rank);
    OPGRAFT_UNROLL
    for (int i = 0; i < Rank; ++i)
      taps[i] = Taps<Count>::at(position(coordinates[Rank - 1 - i], axes[i].extent), axes[i]);
  }
};

template <int Rank, int Count, class T, class Coordinate>
struct Sample : Problem<T, Coordinate> {
  OPGRAFT_HD void operator()(int index) const {
    const Problem<T, Coordinate>& p = *this;
    const auto [rest, point] = p.points.divide(index);
    const auto [image, part] = p.shares.divide(rest);
    Taps<Count> taps[Rank];
    p.find_taps(image, point, taps);
    const int first = part * p.share;
    const int plane = (image * p.channels) + first;
    interpolate_channels<Rank>(taps, 1, std::min(p.share, p.channels - first), p.x + (plane * p.plane_size),
                               p.plane_size, p.y + ((plane * p.points.value()) + point), p.points.value());
  }
};

/// A volume's eight corners are eight gathers for each channel, so where it is read several times over, its channels
/// are first gathered into packets: [N, C / packet, voxels, packet].
template <class T>
struct PackVolume {
  const T* x;
  Packet<T>* packets;
  int channels;
  Divisor shares;
  Divisor voxels;

  OPGRAFT_HD void operator()(int index) const {
    const auto [rest, voxel] = voxels.divide(index);
    const auto [image, part] = shares.divide(rest);
    T values[full_packet<T>];
    OPGRAFT_UNROLL
    for (int i = 0; i < full_packet<T>; ++i) {
      const int channel = std::min((part * full_packet<T>)+i, channels - 1);
      values[i] = x[(((image * channels) + channel) * voxels.value()) + voxel];
    }
    packets[index] = Packet<T>::of(values);
  }
};

template <class T, class Coordinate>
struct SamplePackets : Problem<T, Coordinate> {
  const Packet<T>* packets;

  OPGRAFT_HD void operator()(int index) const {
    const Problem<T, Coordinate>& p = *this;
    const auto [rest, point] = p.points.divide(index);
    const auto [image, part] = p.shares.divide(rest);
    Taps<linear_pixels> taps[3];
    p.find_taps(image, point, taps);
    float sums[full_packet<T>] = {};
    OPGRAFT_UNROLL
    for (int corner = 0; corner < 8; ++corner) {
      const int ends[] = {corner / 4, corner / 2 % 2, corner % 2};
      const int offsets[] = {taps[0].offsets[ends[0]], taps[1].offsets[ends[1]], taps[2].offsets[ends[2]]};
      const bool inside = offsets[0] >= 0 && offsets[1] >= 0 && offsets[2] >= 0;
      // Reading without a condition keeps the loads in flight together.
      const Packet<T> packet = packets[(rest * p.plane_size) + (inside ? offsets[0] + offsets[1] + offsets[2] : 0)];
      const float weight = taps[0].weights[ends[0]] * taps[1].weights[ends[1]] * taps[2].weights[ends[2]];
      OPGRAFT_UNROLL
      for (int i = 0; i < full_packet<T>; ++i) {
        if (inside) sums[i] = multiply_add(weight, packet[i], sums[i]);
      }
    }
    const int first = part * full_packet<T>;
    T* outputs = p.y + ((((image * p.channels) + first) * p.points.value()) + point);
    OPGRAFT_UNROLL
    for (int i = 0; i < full_packet<T>; ++i) {
      if (first + i < p.channels) outputs[i * p.points.value()] = sums[i];
    }
  }
};

template <class Device, class T, class Coordinate>
void sample_packets(Device on, int images, Problem<T, Coordinate> p) {
  p.shares = Divisor(divide_up(p.channels, full_packet<T>));
  const int planes = images * p.shares.value();
  auto* packets = on.workspace.template take<Packet<T>>(planes * p.plane_size);
  on.each(planes * p.plane_size, PackVolume<T>{p.x, packets, p.channels, p.shares, Divisor(p.plane_size)});
  on.each(planes * p.points.value(), SamplePackets<T, Coordinate>{p, packets});
}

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
  } else if (mode == Mode::linear && channels >= full_packet<T> && x.size() != 0 && 2 * y.size() >= x.size()) {
    sample_packets(on, static_cast<int>(x.dim(0)), problem);
  } else {
    sample<3>(on, mode, threads, problem);
  }
}

OPGRAFT_SHARE_RUN(SampleGrid, In<float>, In<float>, Out<float>);
OPGRAFT_SHARE_RUN(SampleGrid, In<Half>, In<float>, Out<Half>);
OPGRAFT_SHARE_RUN(SampleGrid, In<Half>, In<Half>, Out<Half>);
OPGRAFT_OP(SampleGrid);

}  // namespace opgraft::ops::sample_grid
