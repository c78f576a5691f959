// Chooses how a deformable convolution is spread over the GPU.
#ifdef __CUDACC__
#include "tiles.cuh"

namespace opgraft::ops::deformable_conv {

/// With few tiles, blocks share out the depth too, so long as their sums fit in this many floats.
inline constexpr std::int64_t most_partial_sums = 1 << 22;

/// As in a depthwise convolution: nearly all of a tile would be padding.
inline bool is_thin(std::int64_t group_channels, std::int64_t group_outputs) {
  return group_channels <= 2 && group_outputs <= 2;
}

template <class T>
void convolve_directly(const kit::Cuda& on, const Problem<T>& p) {
  on.each(std::int64_t{p.images} * p.outputs * p.points.value(), [=] __device__(std::int64_t index) {
    const auto [plane, point] = p.points.divide(static_cast<int>(index));
    const int image = plane / p.outputs;
    const int output = plane % p.outputs;
    float sum = p.bias_of(output);
    OPGRAFT_KEEP_ROLLED
    for (int own = 0; own < p.group_channels(); ++own) {
      const int channel = (output / p.group_outputs() * p.group_channels()) + own;
      const int offset_group = channel / (p.channels / p.offset_groups);
      const T* weights = p.weights + (((output * p.group_channels()) + own) * p.taps.value());
      OPGRAFT_KEEP_ROLLED
      for (int tap = 0; tap < p.taps.value(); ++tap) {
        const Neighbours at = p.neighbours(tap, point, p.displacement(image, offset_group, tap, point));
        sum += static_cast<float>(weights[tap]) * at.interpolate(p.plane(image, channel), p.pixel_stride);
      }
    }
    p.y[index] = sum;
  });
}

inline int multiprocessors() {
  int device = 0;
  int count = 0;
  kit::require(cudaGetDevice(&device));
  kit::require(cudaDeviceGetAttribute(&count, cudaDevAttrMultiProcessorCount, device));
  return count;
}

struct Division {
  int points;  ///< In a tile.
  int tiles;
  int share_slices;
  int shares;
};

/// The one that leaves the busiest multiprocessor least to do. A tile's weights cost about as much as 24 points.
inline Division divide_work(int all_points, int tiles_per_point, int slices, int y_size) {
  const int processors = multiprocessors();
  const auto with = [&](int points) {
    const int tiles = divide_up(all_points, points) * tiles_per_point;
    const int wanted =
        std::min({2 * processors / tiles, slices / 3, most_shares, static_cast<int>(most_partial_sums / y_size)});
    const int share_slices = divide_up(slices, std::max(wanted, 1));
    return Division{points, tiles, share_slices, divide_up(slices, share_slices)};
  };
  const auto cost = [&](const Division& it) {
    return std::int64_t{divide_up(it.tiles * it.shares, processors)} * it.share_slices * (it.points + 24);
  };
  Division best = with(tile_points);
  for (int points = tile_points - 8; points >= tile_points / 2; points -= 8) {
    if (const Division other = with(points); cost(other) < cost(best)) best = other;
  }
  return best;
}

template <class T>
void convolve_by_tiles(const kit::Cuda& on, const Problem<T>& p) {
  using Pack = Packet<T>;
  const Packing packing = Packing::of(Pack::size, p.channels, p.outputs, p.taps.value(), p.groups, p.offset_groups);
  const int all_pixels = p.images * p.down.extent * p.across.extent;
  const bool is_packed = p.channel_stride == 1 && p.pixel_stride == p.channels &&
                         packing.unit_channels % Pack::size == 0 && Pack::can_start_at(p.x);

  kit::Workspace workspace = on.workspace;
  const int weight_packs = indexable(packing.weight_packs(p.groups));
  Pack* weights = workspace.take<Pack>(weight_packs);
  Pack* pixels = workspace.take<Pack>(indexable(std::int64_t{all_pixels} * packing.pixel_packs));
  const int weight_blocks = weight_packs / conv_threads;
  const int pixel_blocks =
      is_packed ? 0 : divide_up(all_pixels, warp_lanes) * divide_up(packing.pixel_packs, slice_packs);
  pack_operands<<<weight_blocks + pixel_blocks, conv_threads, 0, on.stream>>>(p, packing, weight_blocks, weights,
                                                                              pixels);

  const int warp_strips = packing.strips.value() > block_warps ? 2 : 1;
  const int output_tiles = divide_up(packing.strips.value(), warp_strips * block_warps);
  const int y_size = p.images * p.outputs * p.points.value();
  const auto [points, tiles, share_slices, shares] =
      divide_work(p.images * p.points.value(), p.groups * output_tiles, packing.slices.value(), y_size);
  const Tiling<T> tiling{is_packed ? reinterpret_cast<const Pack*>(p.x) : pixels,
                         weights,
                         workspace.take<float>(shares > 1 ? shares * y_size : 0),
                         Divisor(output_tiles),
                         Divisor(shares),
                         share_slices,
                         points};
  launch_chained(warp_strips == 2 ? convolve_tiles<T, 2> : convolve_tiles<T, 1>, tiles * shares, conv_threads, 0,
                 on.stream, p, packing, tiling);
  if (shares == 1) return;
  launch_chained(join_shares<T>, divide_up(y_size, conv_threads), conv_threads, 0, on.stream, p, tiling.partial_sums,
                 shares);
}

template <class T>
void convolve(const kit::Cuda& on, const Problem<T>& problem) {
  if (problem.channels == 0 || is_thin(problem.group_channels(), problem.group_outputs())) {
    convolve_directly(on, problem);
  } else {
    convolve_by_tiles(on, problem);
  }
}

template void convolve(const kit::Cuda&, const Problem<float>&);
template void convolve(const kit::Cuda&, const Problem<kit::Half>&);

std::size_t convolution_workspace(const kit::Shape<4>& x, const kit::Shape<4>& weights, const kit::Shape<4>& offset,
                                  int groups, int offset_groups) {
  using Pack = Packet<float>;
  using kit::Workspace;
  const int channels = indexable(x[1].value());
  const int outputs = indexable(weights[0].value());
  if (is_thin(channels / groups, outputs / groups)) return 0;
  const int taps = indexable((weights[2] * weights[3]).value());
  const Packing packing = Packing::of(Pack::size, channels, outputs, taps, groups, offset_groups);
  return Workspace::bytes<Pack>(packing.weight_packs(groups)) +
         Workspace::bytes<Pack>(x[0] * x[2] * x[3] * packing.pixel_packs) +
         Workspace::bytes<float>(min(offset[0] * outputs * offset[2] * offset[3] * most_shares, most_partial_sums));
}

}  // namespace opgraft::ops::deformable_conv
#endif
