// Determinant: ONNX's Det, by Gaussian elimination with partial pivoting.
#include <opgraft/op.hpp>

#include <vector>

#include "../common/arithmetic.hpp"
#include "../common/index.hpp"
#ifdef __CUDACC__
#include "../common/warp.cuh"
#endif

namespace opgraft::ops::determinant {

using namespace kit;

/// Eliminates in `a`, a copy of the matrix. The product is a double, as it may leave float's range and come back.
template <class T>
OPGRAFT_HD float determinant_of(const T* matrix, int n, float* a) {
  for (int i = 0; i < n * n; ++i) a[i] = matrix[i];
  double product = 1;
  for (int k = 0; k < n; ++k) {
    int best = k;
    for (int row = k + 1; row < n; ++row) {
      if (exceeds(fabsf(a[(row * n) + k]), fabsf(a[(best * n) + k]))) best = row;
    }
    const float pivot = a[(best * n) + k];
    if (pivot == 0) return 0;
    product *= best == k ? pivot : -pivot;
    for (int column = k; column < n; ++column) {
      const float displaced = a[(k * n) + column];
      a[(k * n) + column] = a[(best * n) + column];
      a[(best * n) + column] = displaced;
    }
    for (int row = k + 1; row < n; ++row) {
      const float factor = a[(row * n) + k] / pivot;
      for (int column = k + 1; column < n; ++column) a[(row * n) + column] -= factor * a[(k * n) + column];
    }
  }
  return static_cast<float>(product);
}

#ifdef __CUDACC__
inline constexpr int largest_for_a_thread = 6;
inline constexpr int largest_in_shared_memory = 104;

/// The first row from `k` on whose element in column `k` is largest. Every lane of the warp gets it.
__device__ inline int pivot_row(const float* a, int n, int k) {
  int best = k;
  float size = -1;
  for (int row = k + lane_index(); row < n; row += warp_lanes) {
    const float own = fabsf(a[(row * n) + k]);
    if (exceeds(own, size)) {
      size = own;
      best = row;
    }
  }
  for (int distance = 1; distance < warp_lanes; distance *= 2) {
    const float other_size = __shfl_xor_sync(whole_warp, size, distance);
    const int other = __shfl_xor_sync(whole_warp, best, distance);
    if (exceeds(other_size, size) || (!exceeds(size, other_size) && other < best)) {
      size = other_size;
      best = other;
    }
  }
  return best;
}

/// A block for each matrix, which it copies to `scratch`, or to shared memory without one.
template <class T>
__global__ void __launch_bounds__(1024) eliminate_by_blocks(const T* x, T* y, int n, float* scratch) {
  extern __shared__ float shared_matrix[];
  const int threads = static_cast<int>(blockDim.x);
  const int origin = block_index() * n * n;
  float* a = scratch == nullptr ? shared_matrix : scratch + origin;
  for (int i = thread_index(); i < n * n; i += threads) a[i] = x[origin + i];

  double product = 1;
  for (int k = 0; k < n; ++k) {
    __syncthreads();
    const int best = pivot_row(a, n, k);
    const float pivot = a[(best * n) + k];
    const float displaced_lead = a[(k * n) + k];
    if (pivot == 0) {
      product = 0;
      break;
    }
    product *= best == k ? pivot : -pivot;
    // Column k is left as it is, since other warps may still be searching it.
    for (int column = k + 1 + thread_index(); column < n; column += threads) {
      const float displaced = a[(k * n) + column];
      a[(k * n) + column] = a[(best * n) + column];
      a[(best * n) + column] = displaced;
    }
    __syncthreads();
    for (int row = k + 1 + warp_index(); row < n; row += threads / warp_lanes) {
      const float factor = (row == best ? displaced_lead : a[(row * n) + k]) / pivot;
      for (int column = k + 1 + lane_index(); column < n; column += warp_lanes) {
        a[(row * n) + column] -= factor * a[(k * n) + column];
      }
    }
  }
  if (thread_index() == 0) y[block_index()] = static_cast<float>(product);
}
#endif

struct Determinant {
  static constexpr Id id{"opgraft", "Determinant", 1};
  static InHalf in_half() { return InHalf::large_outputs; }
  static constexpr std::array input_names{"x"};
  static constexpr std::array output_names{"y"};
  static constexpr std::array examples{"B,N,N@-0.3..0.3 N=1..9"};

  static Shape<> shape(const Shape<>& x) {
    require(x.rank() >= 2 && may_equal(x[-1], x[-2]), "x must be [...,n,n], not ", x);
    Shape<> y;
    for (int axis = 0; axis < x.rank() - 2; ++axis) y.push_back(x[axis]);
    return y;
  }

  template <class T>
  void cpu(Cpu on, In<T> x, Out<T> y) const {
    indexable(x.size());
    const auto n = static_cast<int>(x.dim(-1));
    on.parallel_for(y.size(), [&](std::size_t matrix) {
      std::vector<float> copy(n * n);
      y[matrix] = determinant_of(x.data() + (matrix * n * n), n, copy.data());
    });
  }

#ifdef __CUDACC__
  static std::size_t cuda_workspace(const Shape<>& x) {
    return x[-1].value() > largest_in_shared_memory ? Workspace::bytes<float>(x.count()) : 0;
  }

  template <class T>
  void cuda(Cuda on, In<T> x, Out<T> y) const {
    const int count = indexable(y.size());
    if (count == 0) return;
    indexable(x.size());
    const auto n = static_cast<int>(x.dim(-1));
    const T* matrices = x.data();
    T* results = y.data();
    if (n <= largest_for_a_thread) {
      on.each(count, [=] __device__(int matrix) {
        float copy[largest_for_a_thread * largest_for_a_thread];
        results[matrix] = determinant_of(matrices + (matrix * n * n), n, copy);
      });
    } else if (n <= largest_in_shared_memory) {
      const int threads = divide_up(n, 8) * warp_lanes;
      eliminate_by_blocks<<<count, threads, n * n * sizeof(float), on.stream>>>(matrices, results, n, nullptr);
    } else {
      eliminate_by_blocks<<<count, 1024, 0, on.stream>>>(matrices, results, n, on.workspace.take<float>(x.size()));
    }
  }
#endif
};
OPGRAFT_OP(Determinant);

}  // namespace opgraft::ops::determinant
