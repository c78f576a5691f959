// The convolution as a matrix product whose right side never exists. A block takes up to 64 points and 256 outputs. It
// samples a slice of the depth into shared memory, multiplies it, and goes on to the next.
#pragma once

#include "packing.cuh"

namespace opgraft::ops::deformable_conv {

inline constexpr int most_shares = 16;

/// A block's index is, from the outside in: tile of points, group, tile of outputs, share of the depth.
template <class T>
struct Tiling {
  const Packet<T>* pixels;
  const Packet<T>* weights;
  float* partial_sums;  ///< A copy of y for each share, if there are several.
  Divisor output_tiles;
  Divisor shares;
  int share_slices;
  int points;  ///< In each tile.
};

/// Where a band is sampled for one point. All the threads that take its packs share it.
struct alignas(16) Aim {
  int packs[Neighbours::count];  ///< The band's first pack in each pixel; negative for a zero.
  float weights[Neighbours::count];
};

/// Enough for a slice of the narrowest bands, and so for as many slices as a band has packs.
inline constexpr int aims_at_once = tile_points * slice_packs;

template <class T>
__device__ void aim_from(int slice, const Problem<T>& p, const Packing& packing, int first_point, int group,
                         Aim* aims) {
  // Points beyond the last repeat it, and steps the last step. The former's sums are dropped, and the latter read
  // zeros.
  const auto [image, point] =
      p.points.divide(min(first_point + (thread_index() % tile_points), (p.images * p.points.value()) - 1));
  OPGRAFT_UNROLL
  for (int i = 0; i < aims_at_once / conv_threads; ++i) {
    const int index = (i * conv_threads) + thread_index();
    const int step = (slice * slice_packs) + (index / tile_points * packing.band_packs.value());
    const auto [tap, own_pack] = packing.place(min(step, packing.depth - 1), p.taps);
    const int pack = (group * packing.group_packs) + own_pack;
    const Neighbours at =
        p.neighbours(tap, point, p.displacement(image, packing.offset_group_packs.divide(pack).quotient, tap, point));
    Aim aim;
    OPGRAFT_UNROLL
    for (int j = 0; j < Neighbours::count; ++j) {
      const int pixel = (image * p.down.extent * p.across.extent) + at.pixel(j);
      const bool exists = at.inside[j] && step < packing.depth;
      aim.packs[j] = exists ? (pixel * packing.pixel_packs) + pack : -1;
      aim.weights[j] = exists ? at.weights[j] : 0.F;
    }
    aims[index] = aim;
  }
}

/// A thread takes one pack at each of two points. `slice` counts from the first that was aimed at.
template <class Pack>
__device__ void sample_slice(int slice, int points, const Packing& packing, const Aim* aims, const Pack* pixels,
                             Pack* samples, int pitch) {
  constexpr int count = tile_points * slice_packs / conv_threads;
  const auto row = [](int i) { return (i * (tile_points / count)) + (thread_index() / slice_packs); };
  const int column = thread_index() % slice_packs;
  const auto [band, within] = packing.band_packs.divide((slice * slice_packs) + column);
  PackSample<Pack> read[count];
  OPGRAFT_UNROLL
  for (int i = 0; i < count; ++i) {
    const Aim aim = aims[(band * tile_points) + row(i)];
    OPGRAFT_UNROLL
    for (int j = 0; j < Neighbours::count; ++j) {
      read[i].packs[j] = read_if(aim.packs[j] >= 0 && !is_beyond(row(i), points), pixels + (aim.packs[j] + within));
      read[i].weights[j] = aim.weights[j];
    }
  }
  OPGRAFT_UNROLL
  for (int i = 0; i < count; ++i) {
    if (is_beyond(row(i), points)) break;
    float values[Pack::size] = {};
    read[i].add_to(values);
    samples[(row(i) * pitch) + column] = Pack::of(values);
  }
}

/// Eight outputs at a time pass through a warp's `staging`, so that it writes whole runs of points.
template <class T, int Strips>
__device__ void write_sums(const Problem<T>& p, const Products<T, Strips>& products, float* staging, int first_point,
                           int points, int first_output, int end_output, float* partial_sums) {
  constexpr int pitch = tile_points + 8;
  OPGRAFT_UNROLL
  for (int batch = 0; batch < 2 * Strips; ++batch) {
    const int first = first_output + (8 * batch);
    const float bias = partial_sums == nullptr ? p.bias_of(min(first + (lane_index() / 4), p.outputs - 1)) : 0.F;
    __syncwarp();
    OPGRAFT_UNROLL
    for (int j = 0; j < 2 * products.pairs; ++j) {
      staging[(lane_index() / 4 * pitch) + products.point(j / 2, j % 2)] =
          products.values[batch / 2][j / 2][(batch % 2 * 2) + (j % 2)] + bias;
    }
    __syncwarp();
    const int rows = min(8, end_output - first);
    OPGRAFT_KEEP_ROLLED
    for (int own = lane_index(); own < points; own += warp_lanes) {
      const auto [image, point] = p.points.divide(first_point + own);
      if (image >= p.images) break;
      OPGRAFT_KEEP_ROLLED
      for (int row = 0; row < rows; ++row) {
        const int index = (((image * p.outputs) + first + row) * p.points.value()) + point;
        if (partial_sums != nullptr) {
          partial_sums[index] = staging[(row * pitch) + own];
        } else {
          p.y[index] = staging[(row * pitch) + own];
        }
      }
    }
  }
}

template <class T, int Strips>
__global__ void __launch_bounds__(conv_threads, 2)
    convolve_tiles(const Problem<T> p, const Packing packing, const Tiling<T> tiling) {
  using Pack = Packet<T>;
  constexpr int pitch = Products<T, Strips>::pitch;
  __shared__ Pack samples[2][tile_points * pitch];
  __shared__ Aim aims[aims_at_once];

  const auto [above_share, share] = tiling.shares.divide(block_index());
  const auto [above_outputs, output_tile] = tiling.output_tiles.divide(above_share);
  const int group = above_outputs % p.groups;
  const int first_point = above_outputs / p.groups * tiling.points;
  const int strip = ((output_tile * block_warps) + warp_index()) * Strips;
  const bool has_outputs = strip * strip_outputs < p.group_outputs();
  const int strip_stride = packing.slices.value() * strip_packs;
  const int first_slice = share * tiling.share_slices;
  const int end_slice = min(first_slice + tiling.share_slices, packing.slices.value());
  // A warp with no outputs only samples, but fetching needs no branch if it reads the first strip.
  const Pack* strips = tiling.weights + (((group * packing.strips.value()) + (has_outputs ? strip : 0)) * strip_stride);

  aim_from(first_slice, p, packing, first_point, group, aims);
  release_next_kernel();
  await_previous_kernel();
  __syncthreads();

  Products<T, Strips> products;
  int since_aiming = 0;
  OPGRAFT_KEEP_ROLLED
  for (int slice = first_slice; slice < end_slice; ++slice) {
    if (since_aiming == packing.band_packs.value()) {
      aim_from(slice, p, packing, first_point, group, aims);
      since_aiming = 0;
      __syncthreads();
    }
    const Pack* weights = strips + (slice * strip_packs);
    // Two strips' sums leave no registers for weights while the samples are in flight.
    if constexpr (Strips == 1) products.fetch(weights, strip_stride);
    sample_slice(since_aiming++, tiling.points, packing, aims, tiling.pixels, samples[slice % 2], pitch);
    if constexpr (Strips != 1) products.fetch(weights, strip_stride);
    __syncthreads();
    if (has_outputs) products.add(samples[slice % 2], tiling.points, weights, strip_stride);
  }
  __syncthreads();

  const int first_output = group * p.group_outputs();
  const int y_size = p.images * p.outputs * p.points.value();
  constexpr int staging_floats = sizeof(samples) / sizeof(float) / block_warps;
  static_assert(staging_floats >= 8 * (tile_points + 8));
  write_sums(p, products, reinterpret_cast<float*>(samples) + (warp_index() * staging_floats), first_point,
             tiling.points, first_output + (strip * strip_outputs), first_output + p.group_outputs(),
             tiling.shares.value() > 1 ? tiling.partial_sums + (share * y_size) : nullptr);
}

template <class T>
__global__ void __launch_bounds__(conv_threads) join_shares(const Problem<T> p, const float* partial_sums, int shares) {
  const int y_size = p.images * p.outputs * p.points.value();
  const int index = (block_index() * conv_threads) + thread_index();
  await_previous_kernel();
  if (index >= y_size) return;
  float sum = p.bias_of(p.points.divide(index).quotient % p.outputs);
  float parts[most_shares];  // All in flight together.
  OPGRAFT_UNROLL
  for (int share = 0; share < most_shares; ++share) {
    parts[share] = share < shares ? partial_sums[(share * y_size) + index] : 0;
  }
  OPGRAFT_UNROLL
  for (const float part : parts) sum += part;
  p.y[index] = sum;
}

}  // namespace opgraft::ops::deformable_conv
