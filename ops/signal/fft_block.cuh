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
  bool is_folded;
  Divisor unfoldings;   ///< In one row.
  Pass passes[7] = {};  ///< 1458 is 2 * 3^6.
  Sweep sweeps[7] = {};

  BlockPlan(const Lines& lines, bool folded) : length(lines.length), is_folded(folded), unfoldings((length / 2) + 1) {
    // Without butterflies a pass reads each number many times, so a first pass only brings them into shared memory.
    if (length == 1 || next_radix(length) > largest_butterfly) passes[pass_count++] = Pass(length, 1, 1);
    const bool is_staged = pass_count != 0;
    for (int done = 1; done < length; done *= passes[pass_count++].radix) passes[pass_count] = Pass(length, done);

    // Neighbouring threads take neighbouring rows or places, and the padding spreads either over the banks. After
    // staging they take rows, and so read the same roots.
    const bool along_rows = lines.stride.value() == 1;
    pitch = (divide_up(length, 8) * 8) + (along_rows && !is_staged ? 8 : 1);
    // Little work is spread more thinly, or most of the GPU would idle.
    const int per_thread = lines.count < (1 << 20) / length ? 4 : 8;
    const int filling =
        is_staged ? block_threads / passes[pass_count - 1].tasks.value() : per_thread * block_threads / length;
    const int wanted = std::max(along_rows ? 1 : 4, filling);
    rows = std::clamp(((3 * longest_in_block) - length) / (2 * pitch), 1, wanted);
    if (rows == 1) pitch = divide_up(length, 8) * 8;
    const int warps = divide_up(rows * length, per_thread * warp_lanes);
    threads = is_staged ? block_threads : std::min(+block_threads, warps * warp_lanes);
    for (int i = 0; i < pass_count; ++i) {
      sweeps[i] = Sweep(along_rows && (i == 0 || !is_staged), rows, passes[i].tasks.value());
    }
  }

  std::size_t shared_bytes() const {
    return ((std::min(2, pass_count - (is_folded ? 0 : 1)) * rows * pitch) + length) * sizeof(Complex);
  }
};

/// A butterfly's outputs are 8 places apart from its neighbour's, and would otherwise meet in two banks.
__device__ inline int swizzled(int place) { return place ^ ((place >> 3) & 7); }

/// A row of the tensor, or else of shared memory.
template <class T>
struct BlockRow {
  const Signals<T>& tensor;
  bool is_in_tensor;
  int row;
  Complex* numbers;

  template <int Count>
  __device__ void load(int first, int step, Complex (&values)[Count]) const {
    if (is_in_tensor) return tensor.load(row, first, step, values);
#pragma unroll
    for (int i = 0; i < Count; ++i) values[i] = numbers[swizzled(first + (i * step))];
  }

  template <int Count>
  __device__ void store(int first, int step, const Complex (&values)[Count]) const {
    if (is_in_tensor) return tensor.store(row, first, step, values);
#pragma unroll
    for (int i = 0; i < Count; ++i) numbers[swizzled(first + (i * step))] = values[i];
  }
};

/// The code for a large radix takes half as many registers again, so other lengths go without it.
template <class T, bool HasLargeRadix>
__global__ void __launch_bounds__(block_threads, HasLargeRadix ? 4 : 0)
    transform_rows(const __grid_constant__ BlockPlan plan, const Signals<const T> x, const Signals<T> y) {
  extern __shared__ Complex shared_numbers[];
  Complex* roots = shared_numbers;
  const int first = block_index() * plan.rows;
  const int rows = min(plan.rows, x.lines.count - first);
  for (int k = thread_index(); k < plan.length; k += plan.threads) roots[k] = root_of_unity(k, plan.length);
  const auto written_by = [&](int step, int row) {
    return roots + plan.length + ((((step & 1) * plan.rows) + row) * plan.pitch);
  };

  for (int step = 0; step < plan.pass_count; ++step) {
    if (step > 0) __syncthreads();
    const Pass& pass = plan.passes[step];
    const bool is_last = step + 1 == plan.pass_count && !plan.is_folded;
    for (int i = thread_index(); i < plan.rows * pass.tasks.value(); i += plan.threads) {
      const auto [row, task] = plan.sweeps[step][i];
      if (row >= rows) continue;
      const BlockRow<T> to{y, is_last, first + row, written_by(step, row)};
      if (!HasLargeRadix || pass.has_butterflies()) {
        pass.run_butterfly(task, roots, BlockRow<const T>{x, step == 0, first + row, written_by(step + 1, row)}, to);
      } else {
        // A copy, so that the loop has its members in registers.
        Pass(pass).sum(task, roots, BlockRow<const T>{x, false, first + row, written_by(step + 1, row)}, to);
      }
    }
  }
  if (!plan.is_folded) return;
  __syncthreads();
  for (int i = thread_index(); i < rows * plan.unfoldings.value(); i += plan.threads) {
    const auto [row, k] = plan.unfoldings.divide(i);
    const Complex* numbers = written_by(plan.pass_count - 1, row);
    unfold(k, plan.length, [&](int place) { return numbers[swizzled(place)]; }, y, first + row);
  }
}

inline bool fits_block(int length) {
  return eights::suits(length) || (length <= longest_in_block && is_smooth(length));
}

/// Unfolding is one more pass, which only longer transforms repay.
inline bool gains_by_folding(int length) { return length >= 384 && length % 2 == 0 && fits_block(length / 2); }

/// It may be in place.
template <class T>
void transform_in_blocks(const kit::Cuda& on, const Signals<const T>& x, const Signals<T>& y) {
  if (eights::suits(x.lines.length)) return eights::launch(on, x, y);
  const BlockPlan plan(x.lines, is_folded(x, y));
  const auto kernel =
      plan.passes[plan.pass_count - 1].has_butterflies() ? transform_rows<T, false> : transform_rows<T, true>;
  kernel<<<divide_up(x.lines.count, plan.rows), plan.threads, plan.shared_bytes(), on.stream>>>(plan, x, y);
}

}  // namespace opgraft::ops::fourier
