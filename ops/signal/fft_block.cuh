// Short transforms in one launch: a block takes a few rows through every pass. The first reads the input, the last
// writes the output, and between them the rows are in shared memory.
#pragma once

#include "../common/warp.cuh"
#include "fft.hpp"
#include "fft_eights.cuh"

namespace opgraft::ops::fourier {

/// Two buffers and the roots then fill the 48 KB that every GPU gives a block.
inline constexpr int longest_in_block = 2048;
inline constexpr int block_threads = 256;

struct BlockPlan {
  int length;
  int pitch;
  int rows;
  int threads;
  int pass_count = 0;
  Pass passes[7] = {};  ///< 1458 is 2 * 3^6.
  Sweep sweeps[7] = {};

  explicit BlockPlan(const Lines& lines) : length(lines.length) {
    const bool along_rows = lines.stride.value() == 1;
    // Neighbouring threads take neighbouring rows or places, and the padding spreads either over the banks.
    pitch = (divide_up(length, 8) * 8) + (along_rows ? 8 : 1);
    const int wanted = std::max(along_rows ? 1 : 4, 8 * block_threads / length);
    rows = std::clamp(((3 * longest_in_block) - length) / (2 * pitch), 1, wanted);
    if (rows == 1) pitch = divide_up(length, 8) * 8;
    threads = std::min(+block_threads, divide_up(rows * length, 8 * warp_lanes) * warp_lanes);
    for (int done = 1; done < length || pass_count == 0; done *= passes[pass_count++].radix) {
      passes[pass_count] = Pass(length, done);
      sweeps[pass_count] = Sweep(lines, rows, passes[pass_count].tasks.value());
    }
  }

  std::size_t shared_bytes() const { return ((std::min(2, pass_count - 1) * rows * pitch) + length) * sizeof(Complex); }
};

/// A row of the tensor, or else of shared memory.
template <class T>
struct BlockRow {
  const Signals<T>& tensor;
  bool is_in_tensor;
  int row;
  Complex* numbers;

  /// A butterfly's outputs are 8 places apart from its neighbour's, and would otherwise meet in two banks.
  __device__ Complex& operator[](int place) const { return numbers[place ^ ((place >> 3) & 7)]; }

  template <int Count>
  __device__ void load(int first, int step, Complex (&values)[Count]) const {
    if (is_in_tensor) return tensor.load(row, first, step, values);
#pragma unroll
    for (int i = 0; i < Count; ++i) values[i] = (*this)[first + (i * step)];
  }

  template <int Count>
  __device__ void store(int first, int step, const Complex (&values)[Count]) const {
    if (is_in_tensor) return tensor.store(row, first, step, values);
#pragma unroll
    for (int i = 0; i < Count; ++i) (*this)[first + (i * step)] = values[i];
  }
};

template <class T>
__global__ void __launch_bounds__(block_threads)
    transform_rows(const __grid_constant__ BlockPlan plan, const Signals<const T> x, const Signals<T> y) {
  extern __shared__ Complex shared_numbers[];
  Complex* roots = shared_numbers;
  const int first = block_index() * plan.rows;
  const int rows = min(plan.rows, x.lines.count - first);
  for (int k = thread_index(); k < plan.length; k += plan.threads) roots[k] = root_of_unity(k, plan.length);
  if (!plan.passes[0].has_butterflies()) __syncthreads();

  for (int step = 0; step < plan.pass_count; ++step) {
    if (step > 0) __syncthreads();
    const Pass& pass = plan.passes[step];
    Complex* from = roots + plan.length + (((step + 1) & 1) * plan.rows * plan.pitch);
    Complex* to = roots + plan.length + ((step & 1) * plan.rows * plan.pitch);
    for (int i = thread_index(); i < plan.rows * pass.tasks.value(); i += plan.threads) {
      const auto [row, task] = plan.sweeps[step][i];
      if (row >= rows) continue;
      pass.run(task, roots, BlockRow<const T>{x, step == 0, first + row, from + (row * plan.pitch)},
               BlockRow<T>{y, step + 1 == plan.pass_count, first + row, to + (row * plan.pitch)});
    }
  }
}

inline bool fits_block(int length) {
  return eights::suits(length) || (length <= longest_in_block && is_smooth(length));
}

/// Unless the length is prime, the transform may be in place.
template <class T>
void transform_in_blocks(const kit::Cuda& on, const Signals<const T>& x, const Signals<T>& y) {
  if (eights::suits(x.lines.length)) return eights::launch(on, x, y);
  const BlockPlan plan(x.lines);
  transform_rows<<<divide_up(x.lines.count, plan.rows), plan.threads, plan.shared_bytes(), on.stream>>>(plan, x, y);
}

}  // namespace opgraft::ops::fourier
