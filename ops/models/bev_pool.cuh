// Each cell first learns its interval. Cells near a camera hold hundreds of times the points of far ones, so a block
// cuts its cells' points into batches, and deals those out evenly to teams of threads. A team spans the channels.
#pragma once

#include <bit>

#include "../common/block_sum.cuh"
#include "../common/index.hpp"
#include "../common/launch.cuh"
#include "../common/packet.hpp"
#include "../common/warp.cuh"
#include "bev_pool.hpp"

namespace opgraft::ops::bev_pool {

inline constexpr int block_threads = 256;
inline constexpr int batch_points = 4;

static __global__ void __launch_bounds__(block_threads) clear_cells(int cells, int* interval_of_cell) {
  release_next_kernel();
  const int cell = (block_index() * block_threads) + thread_index();
  if (cell < cells) interval_of_cell[cell] = -1;
}

static __global__ void __launch_bounds__(block_threads) claim_cells(const Indices indices, int* interval_of_cell) {
  release_next_kernel();
  const int interval = (block_index() * block_threads) + thread_index();
  const int cell = interval < indices.intervals ? indices.cell_of(interval) : -1;
  await_previous_kernel();
  if (cell >= 0) atomicMax(&interval_of_cell[cell], interval);
}

/// A thread's channels are one packet, or else four single elements.
template <class T, int Size, int Count>
__device__ void add_batch(const Problem<T>& p, Interval points, int channel, float (&sums)[Count * Size]) {
  int depths[batch_points];
  int features[batch_points];
#pragma unroll
  for (int i = 0; i < batch_points; ++i) {
    const int point = min(points.begin + i, points.end - 1);
    depths[i] = p.depth_of_point[point];
    features[i] = p.feature_of_point[point];
  }
  Packet<T, 1> weights[batch_points] = {};
  Packet<T, Size> values[batch_points][Count] = {};
#pragma unroll
  for (int i = 0; i < batch_points; ++i) {
    const bool counts = points.begin + i < points.end && p.exist(depths[i], features[i]);
    if (counts) weights[i] = Packet<T, 1>::load(p.depth + depths[i]);
#pragma unroll
    for (int part = 0; part < Count; ++part) {
      if (!counts || channel + part >= p.channels) continue;
      values[i][part] = Packet<T, Size>::load(p.feat + ((features[i] * p.channels) + channel) + part);
    }
  }
#pragma unroll
  for (int i = 0; i < batch_points; ++i) {
#pragma unroll
    for (int k = 0; k < Count * Size; ++k) sums[k] += weights[i][0] * values[i][k / Size][k % Size];
  }
}

/// A block has as many cells as teams. Wide features take several blocks, each with a slice of the channels.
struct Spread {
  Divisor blocks_per_slice;
  int team_bits;

  /// Crowded cells are neighbours, so a block's lie in different rows and columns.
  __device__ int cell(int block, int own) const {
    return (own * blocks_per_slice.value()) + blocks_per_slice.divide(block + (37 * own)).remainder;
  }
};

template <class T, int Size, int Count>
__global__ void __launch_bounds__(block_threads, 4)
    sum_cells(const Problem<T> p, const int* interval_of_cell, const Spread spread) {
  constexpr int width = Count * Size;
  __shared__ Interval points[block_threads];
  __shared__ int first_batch[block_threads + 1];
  // Teams take the cells in order, so no two pairs of a team and a cell of its own have the same sum of numbers.
  __shared__ float partial_sums[width][2 * block_threads];
  const auto [slice, block] = spread.blocks_per_slice.divide(block_index());
  const int teams = block_threads >> spread.team_bits;
  const int team = thread_index() >> spread.team_bits;
  const int member = thread_index() - (team << spread.team_bits);
  const int channel = ((slice << spread.team_bits) + member) * width;
  const auto slot = [&](int of_team, int of_cell) { return ((of_team + of_cell) << spread.team_bits) + member; };

  const int listed = thread_index() < teams ? spread.cell(block, thread_index()) : p.cells;
  await_previous_kernel();
  const int interval = listed < p.cells ? interval_of_cell[listed] : -1;
  const Interval own = interval >= 0 ? p.points_of(interval) : Interval{};
  const int batches = divide_up(own.end - own.begin, batch_points);
  points[thread_index()] = own;
  first_batch[thread_index() + 1] = sum_before(batches) + batches;
  if (thread_index() == 0) first_batch[0] = 0;
  __syncthreads();

  const int share = max(1, divide_up(first_batch[teams], teams));
  int batch = team * share;
  const int end = min(batch + share, first_batch[teams]);
  int cell = 0;
  for (int step = teams / 2; step > 0; step /= 2) cell += first_batch[cell + step] <= batch ? step : 0;
  for (; batch < end; ++cell) {
    if (first_batch[cell + 1] == batch) continue;
    float sums[width] = {};
    for (; batch < min(end, first_batch[cell + 1]); ++batch) {
      const int begin = points[cell].begin + ((batch - first_batch[cell]) * batch_points);
      add_batch<T, Size, Count>(p, {begin, points[cell].end}, channel, sums);
    }
#pragma unroll
    for (int k = 0; k < width; ++k) partial_sums[k][slot(team, cell)] = sums[k];
  }
  __syncthreads();

  float sums[width] = {};
  if (first_batch[team + 1] > first_batch[team]) {
#pragma unroll 1
    for (int other = first_batch[team] / share; other * share < first_batch[team + 1]; ++other) {
#pragma unroll
      for (int k = 0; k < width; ++k) sums[k] += partial_sums[k][slot(other, team)];
    }
  }
  const int written = spread.cell(block, team);
#pragma unroll
  for (int part = 0; part < Count; ++part) {
    if (written >= p.cells || channel + part >= p.channels) return;
    Packet<T, Size>::of(sums + part).store(p.y + ((written * p.channels) + channel + part));
  }
}

template <class T>
void pool(kit::Cuda on, const Problem<T>& p) {
  int* interval_of_cell = on.workspace.take<int>(p.cells);
  clear_cells<<<divide_up(p.cells, block_threads), block_threads, 0, on.stream>>>(p.cells, interval_of_cell);
  launch_chained(claim_cells, divide_up(std::max(p.intervals, 1), block_threads), block_threads, 0, on.stream,
                 Indices(p), interval_of_cell);

  const bool in_packets = p.channels % full_packet<T> == 0 && Packet<T>::can_start_at(p.feat, p.y);
  const int members = divide_up(p.channels, in_packets ? full_packet<T> : 4);
  const int team_bits = std::bit_width(static_cast<unsigned>(std::clamp(members, 4, +warp_lanes) - 1));
  const int blocks = divide_up(p.cells, block_threads >> team_bits);
  launch_chained(in_packets ? sum_cells<T, full_packet<T>, 1> : sum_cells<T, 1, 4>,
                 blocks * divide_up(members, warp_lanes), block_threads, 0, on.stream, p, interval_of_cell,
                 Spread{Divisor(blocks), team_bits});
}

}  // namespace opgraft::ops::bev_pool
