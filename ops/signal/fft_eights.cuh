// Transforms whose length is a power of two, in half the instructions of fft_block.cuh. A thread has eight numbers
// in registers throughout, and between passes the threads of a row exchange them in shared memory.
#pragma once

#include <bit>

#include "../common/warp.cuh"
#include "fft_folding.cuh"

namespace opgraft::ops::fourier::eights {

inline constexpr int most_threads = 512;

inline bool suits(int length) {
  return std::has_single_bit(static_cast<unsigned>(length)) && length >= 64 && length <= 8 * most_threads;
}

struct Plan {
  int team_bits;  ///< A row has 2^team_bits threads,
  int row_bits;   ///< and a block 2^row_bits rows.
  bool along_rows;
  int pitch;
};

/// A gap after every eight numbers spreads a butterfly's outputs over the banks.
__device__ inline int padded(int place) { return place + (place >> 3); }

/// The first pass takes the factor that leaves a power of eight. Its butterflies need no turning.
template <int Radix>
__device__ void begin(const Complex (&v)[8], int member, int team, Complex* row) {
  constexpr int count = 8 / Radix;
#pragma unroll
  for (int i = 0; i < count; ++i) {
    Complex own[Radix];
#pragma unroll
    for (int j = 0; j < Radix; ++j) own[j] = v[i + (j * count)];
    butterfly(own, nullptr);
    PlainRow{row}.store(padded((member + (i * team)) * Radix), 1, own);
  }
}

/// Multiplies the numbers by the powers of exp(-2πi k / (8 span)).
__device__ inline void turn(Complex (&v)[8], int k, int span_bits) {
  Complex powers[8];
  sincospif(static_cast<float>(k << (12 - span_bits)) * -0x1p-14F, &powers[1].im, &powers[1].re);
#pragma unroll
  for (int i = 2; i < 8; ++i) powers[i] = powers[i / 2] * powers[i - (i / 2)];
#pragma unroll
  for (int i = 1; i < 8; ++i) v[i] = v[i] * powers[i];
}

template <class T>
__global__ void __launch_bounds__(most_threads)
    transform(const Plan plan, const Signals<const T> x, const Signals<T> y) {
  extern __shared__ Complex shared_numbers[];
  const int team = 1 << plan.team_bits;
  const int member = plan.along_rows ? thread_index() & (team - 1) : thread_index() >> plan.row_bits;
  const int own_row = plan.along_rows ? thread_index() >> plan.team_bits : thread_index() & ((1 << plan.row_bits) - 1);
  const int line = (block_index() << plan.row_bits) + own_row;
  Complex* row = shared_numbers + (own_row * plan.pitch);

  Complex v[8] = {};
  if (line < x.lines.count) x.load(line, member, team, v);
  int span_bits = ((plan.team_bits + 2) % 3) + 1;
  if (span_bits == 3) {
    begin<8>(v, member, team, row);
  } else if (span_bits == 2) {
    begin<4>(v, member, team, row);
  } else {
    begin<2>(v, member, team, row);
  }

  for (;; span_bits += 3) {
    __syncthreads();
    PlainRow{row}.load(padded(member), padded(team), v);
    const int k = member & ((1 << span_bits) - 1);
    turn(v, k, span_bits);
    butterfly(v, nullptr);
    if (span_bits == plan.team_bits) break;
    __syncthreads();
#pragma unroll
    for (int i = 0; i < 8; ++i) row[padded(((member - k) * 8) + k + (i << span_bits))] = v[i];
  }
  if (!is_folded(x, y)) {
    if (line < x.lines.count) y.store(line, member, team, v);
    return;
  }
  __syncthreads();
  PlainRow{row}.store(padded(member), padded(team), v);
  __syncthreads();
  const auto number_at = [&](int place) { return row[padded(place)]; };
  for (int k = member; k <= 4 * team && line < x.lines.count; k += team) unfold(k, 8 * team, number_at, y, line);
}

/// It may be in place.
template <class T>
void launch(const kit::Cuda& on, const Signals<const T>& x, const Signals<T>& y) {
  const int team = x.lines.length / 8;
  const bool along_rows = x.lines.stride.value() == 1;
  // Where rows are side by side in memory, a block takes a cache line of them if it can.
  const int threads = std::clamp(along_rows ? team : 16 * team, 256, +most_threads);
  const int rows = threads / team;
  const Plan plan{std::countr_zero(static_cast<unsigned>(team)), std::countr_zero(static_cast<unsigned>(rows)),
                  along_rows, (9 * team) + (along_rows ? 0 : divide_up(16, rows))};
  transform<<<divide_up(x.lines.count, rows), threads, rows * plan.pitch * sizeof(Complex), on.stream>>>(plan, x, y);
}

}  // namespace opgraft::ops::fourier::eights
