// Short transforms in one launch: a block takes a few rows through every pass in shared memory.
#pragma once

#include "../common/warp.cuh"
#include "fft.hpp"

namespace opgraft::ops::fourier {

/// Two buffers and the roots then fill the 48 KB that every GPU gives a block.
inline constexpr int longest_in_block = 2048;
inline constexpr int block_threads = 256;

struct BlockPlan {
  int length;
  int rows;
  int pitch;  ///< Odd, to spread a column over the banks.
  Sweep sweep;
  int pass_count = 0;
  Pass passes[7] = {};  ///< 1458 is 2 * 3^6.

  explicit BlockPlan(const Lines& lines)
      : length(lines.length),
        rows(std::max(1, 4 * block_threads / length)),
        pitch(rows > 1 ? length | 1 : length),
        sweep(lines, rows, length) {
    for (int done = 1; done < length; done *= passes[pass_count++].radix) passes[pass_count] = Pass(length, done);
  }

  std::size_t shared_bytes() const { return ((2 * rows * pitch) + length) * sizeof(Complex); }
};

template <class T>
__global__ void __launch_bounds__(block_threads)
    transform_rows(const __grid_constant__ BlockPlan plan, int all_rows, const Signals<const T> x, const Signals<T> y) {
  extern __shared__ Complex shared_numbers[];
  Complex* roots = shared_numbers;
  Complex* from = roots + plan.length;
  Complex* to = from + (plan.rows * plan.pitch);
  const int first = block_index() * plan.rows;
  const int rows = min(plan.rows, all_rows - first);

#pragma unroll 4
  for (int i = thread_index(); i < plan.rows * plan.length; i += block_threads) {
    const auto [row, place] = plan.sweep[i];
    if (row < rows) from[(row * plan.pitch) + place] = x.load(first + row, place);
  }
  for (int k = thread_index(); k < plan.length; k += block_threads) roots[k] = root_of_unity(k, plan.length);
  __syncthreads();

  for (int step = 0; step < plan.pass_count; ++step) {
    const Pass& pass = plan.passes[step];
    for (int i = thread_index(); i < rows * pass.tasks.value(); i += block_threads) {
      pass.run(i, plan.pitch, roots, from, to);
    }
    __syncthreads();
    Complex* written = to;
    to = from;
    from = written;
  }

  for (int i = thread_index(); i < plan.rows * plan.length; i += block_threads) {
    const auto [row, place] = plan.sweep[i];
    if (row < rows) y.store(first + row, place, from[(row * plan.pitch) + place]);
  }
}

/// The length must be smooth and at most longest_in_block. The transform may be in place.
template <class T>
void transform_in_blocks(const kit::Cuda& on, const Signals<const T>& x, const Signals<T>& y) {
  const BlockPlan plan(x.lines);
  const int rows = x.lines.count;
  transform_rows<<<divide_up(rows, plan.rows), block_threads, plan.shared_bytes(), on.stream>>>(plan, rows, x, y);
}

}  // namespace opgraft::ops::fourier
