// The pixels and the weights, rearranged once a call so that the convolution reads 16 bytes at a time.
#pragma once

#include <numeric>

#include "../../common/launch.cuh"
#include "convolution.hpp"
#include "products.cuh"

namespace opgraft::ops::deformable_conv {

inline constexpr int block_warps = 8;
inline constexpr int conv_threads = block_warps * warp_lanes;

/// Channels go last, in packs. A unit is the channels that share both a group and an offset group: each is padded to
/// whole packs, so that no pack has two offsets. A group's depth runs through bands of a unit's packs, and for each
/// band through the taps, which read the same pixels.
struct Packing {
  int unit_channels;
  Divisor unit_packs;
  Divisor offset_group_packs;
  Divisor band_packs;
  int pixel_packs;
  int group_packs;
  int depth;       ///< In packs.
  Divisor slices;  ///< Of the depth.
  Divisor strips;  ///< For each group. It is even, as a warp may take two.

  struct Place {
    int tap;
    int pack;  ///< Within the group.
  };

  static Packing of(int pack_size, int channels, int outputs, int taps, int groups, int offset_groups) {
    const int units = std::lcm(groups, offset_groups);
    const int unit_packs = divide_up(channels / units, pack_size);
    const int pixel_packs = units * unit_packs;
    const int group_packs = pixel_packs / groups;
    const int depth = indexable(std::int64_t{group_packs} * taps);
    return {channels / units,
            Divisor(unit_packs),
            Divisor(pixel_packs / offset_groups),
            Divisor(std::gcd(unit_packs, slice_packs)),
            pixel_packs,
            group_packs,
            depth,
            Divisor(divide_up(depth, slice_packs)),
            Divisor(2 * divide_up(outputs / groups, 2 * strip_outputs))};
  }

  std::int64_t weight_packs(int groups) const {
    return std::int64_t{groups} * strips.value() * slices.value() * strip_packs;
  }

  __device__ Place place(int step, const Divisor& taps) const {
    const auto [rest, within] = band_packs.divide(step);
    const auto [band, tap] = taps.divide(rest);
    return {tap, (band * band_packs.value()) + within};
  }
};

/// A block takes a slice of 32 pixels: warps read along the planes, and write along the channels.
template <class T>
__device__ void pack_pixels(const Problem<T>& p, const Packing& packing, int block, Packet<T>* pixels) {
  using Pack = Packet<T>;
  __shared__ Pack turned[warp_lanes][slice_packs + 1];
  const int plane_size = p.down.extent * p.across.extent;
  const int all_pixels = p.images * plane_size;
  const int slices = divide_up(packing.pixel_packs, slice_packs);
  const int first_pack = block % slices * slice_packs;
  const int first_pixel = block / slices * warp_lanes;

  const int pixel = first_pixel + lane_index();
  if (pixel < all_pixels && first_pack + warp_index() < packing.pixel_packs) {
    const auto [unit, own_pack] = packing.unit_packs.divide(first_pack + warp_index());
    const T* first = p.plane(pixel / plane_size, (unit * packing.unit_channels) + (own_pack * Pack::size)) +
                     (pixel % plane_size * p.pixel_stride);
    T values[Pack::size];
    OPGRAFT_UNROLL
    for (int i = 0; i < Pack::size; ++i) {
      values[i] = read_if((own_pack * Pack::size) + i < packing.unit_channels, first + (i * p.channel_stride));
    }
    turned[lane_index()][warp_index()] = Pack::of(values);
  }
  __syncthreads();
  const int row = thread_index() / slice_packs;
  const int column = thread_index() % slice_packs;
  if (first_pixel + row < all_pixels && first_pack + column < packing.pixel_packs) {
    pixels[((first_pixel + row) * packing.pixel_packs) + first_pack + column] = turned[row][column];
  }
}

/// The order is group, strip, slice. Neighbouring slices hold neighbouring taps, so a warp takes a sector of each of 16
/// slices: it then reads from a few cache lines, not from one for each lane.
template <class T>
__device__ void pack_weights(const Problem<T>& p, const Packing& packing, int index, Packet<T>* weights) {
  using Pack = Packet<T>;
  constexpr int sector_packs = 2;
  const auto [sector, slice] = packing.slices.divide(index / sector_packs);
  const int slot = ((sector * sector_packs) + (index % sector_packs)) % strip_packs;
  const int strip = sector * sector_packs / strip_packs;
  const auto [group, own_strip] = packing.strips.divide(strip);

  const WeightSource corner = Products<T, 1>::source(slot, 0);
  const int step = (slice * slice_packs) + corner.pack;
  const auto [tap, pack] = packing.place(step, p.taps);
  const auto [unit, own_pack] = packing.unit_packs.divide(pack);
  const int first_output = (own_strip * strip_outputs) + corner.output;
  const int first_channel = (own_pack * Pack::size) + corner.channel;
  const int outputs_left = step < packing.depth ? p.group_outputs() - first_output : 0;
  const std::int64_t row = (group * p.group_outputs()) + first_output;
  const std::int64_t first =
      (((row * p.group_channels()) + (unit * packing.unit_channels) + first_channel) * p.taps.value()) + tap;
  T values[Pack::size];
  OPGRAFT_UNROLL
  for (int i = 0; i < Pack::size; ++i) {
    const WeightSource within = Products<T, 1>::source(0, i);
    const bool exists = within.output < outputs_left && first_channel + within.channel < packing.unit_channels;
    const int offset = ((within.output * p.group_channels()) + within.channel) * p.taps.value();
    values[i] = read_if(exists, p.weights + first + offset);
  }
  weights[(((strip * packing.slices.value()) + slice) * strip_packs) + slot] = Pack::of(values);
}

template <class T>
__global__ void __launch_bounds__(conv_threads)
    pack_operands(const Problem<T> p, const Packing packing, int weight_blocks, Packet<T>* weights, Packet<T>* pixels) {
  release_next_kernel();
  if (block_index() < weight_blocks) {
    pack_weights(p, packing, (block_index() * conv_threads) + thread_index(), weights);
  } else {
    pack_pixels(p, packing, block_index() - weight_blocks, pixels);
  }
}

}  // namespace opgraft::ops::deformable_conv
