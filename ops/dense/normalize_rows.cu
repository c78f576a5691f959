// NormalizeRows: ONNX's LayerNormalization and RMSNormalization over the last axis, in one kernel.
#include <opgraft/op.hpp>

#include <cmath>

#include "../common/index.hpp"
#ifdef __CUDACC__
#include "../common/warp.cuh"
#endif

namespace opgraft::ops::normalize_rows {

using namespace kit;

template <class T>
struct Rows {
  const T* x;
  const T* scale;
  const T* bias;  ///< May be null.
  T* y;
  int count;
  int length;
  float epsilon;
  bool centres;

  /// One of `workers` takes its share of a row. `total` adds up a number from each.
  template <class Sum, class Total>
  OPGRAFT_HD void normalize(int row, int worker, int workers, const Total& total) const {
    const T* values = x + (row * length);
    Sum sum = 0;
    for (int i = worker; centres && i < length; i += workers) sum += static_cast<float>(values[i]);
    const Sum mean = centres ? total(sum) / static_cast<Sum>(length) : 0;
    Sum squares = 0;
    for (int i = worker; i < length; i += workers) {
      const Sum centred = static_cast<float>(values[i]) - mean;
      squares += centred * centred;
    }
    const Sum gain = 1 / std::sqrt((total(squares) / static_cast<Sum>(length)) + epsilon);
    for (int i = worker; i < length; i += workers) {
      const auto scaled =
          static_cast<float>((static_cast<float>(values[i]) - mean) * gain) * static_cast<float>(scale[i]);
      y[(row * length) + i] = bias == nullptr ? scaled : scaled + static_cast<float>(bias[i]);
    }
  }
};

#ifdef __CUDACC__
inline constexpr int block_warps = 8;

struct WarpTotal {
  OPGRAFT_HD float operator()(float value) const {
#ifdef __CUDA_ARCH__
    for (int step = warp_lanes / 2; step > 0; step /= 2) value += __shfl_xor_sync(whole_warp, value, step);
#endif
    return value;
  }
};

struct BlockTotal {
  OPGRAFT_HD float operator()(float value) const {
#ifdef __CUDA_ARCH__
    __shared__ float parts[block_warps];
    value = WarpTotal()(value);
    __syncthreads();
    if (lane_index() == 0) parts[warp_index()] = value;
    __syncthreads();
    value = WarpTotal()(lane_index() < block_warps ? parts[lane_index()] : 0);
#endif
    return value;
  }
};

template <class T>
__global__ void normalize_by_warps(Rows<T> rows) {
  const int row = (block_index() * block_warps) + warp_index();
  if (row < rows.count) rows.template normalize<float>(row, lane_index(), warp_lanes, WarpTotal());
}

template <class T>
__global__ void normalize_by_blocks(Rows<T> rows) {
  rows.template normalize<float>(block_index(), thread_index(), block_warps * warp_lanes, BlockTotal());
}
#endif

struct NormalizeRows {
  static constexpr Id id{"opgraft", "NormalizeRows", 1};
  static InHalf in_half() { return InHalf::bounded_outputs; }
  static constexpr std::array input_names{"x", "scale", "bias"};
  static constexpr std::array output_names{"y"};
  static constexpr std::array examples{"B,3,N N N N=2..1500"};

  Attr<"epsilon", float> epsilon = 1e-5F;
  Attr<"subtract_mean", bool> subtract_mean = true;

  static Shape<> shape(const Shape<>& x, const Shape<1>& scale, const std::optional<Shape<1>>& bias) {
    require(x.rank() > 0 && may_equal(x[-1], scale[0]), "scale ", scale, " must be as long as the rows of x ", x);
    if (bias) require(may_equal(*bias, scale), "bias ", *bias, " must have the shape of scale ", scale);
    return x;
  }

  template <class T>
  Rows<T> rows_of(const In<T>& x, const In<T, 1>& scale, const OptionalIn<T, 1>& bias, const Out<T>& y) const {
    const auto length = static_cast<int>(scale.size());
    return {x.data(), scale.data(), bias.data(),  y.data(), indexable(x.size()) / std::max(length, 1),
            length,   epsilon,      subtract_mean};
  }

  template <class T>
  void cpu(Cpu on, In<T> x, In<T, 1> scale, OptionalIn<T, 1> bias, Out<T> y) const {
    const Rows<T> rows = rows_of(x, scale, bias, y);
    on.parallel_for(rows.count, [&](std::size_t row) {
      rows.template normalize<double>(static_cast<int>(row), 0, 1, std::identity());
    });
  }

#ifdef __CUDACC__
  template <class T>
  void cuda(Cuda on, In<T> x, In<T, 1> scale, OptionalIn<T, 1> bias, Out<T> y) const {
    constexpr int longest_for_a_warp = 1024;
    const Rows<T> rows = rows_of(x, scale, bias, y);
    if (rows.count == 0) return;
    if (rows.length <= longest_for_a_warp) {
      normalize_by_warps<<<divide_up(rows.count, block_warps), block_warps * warp_lanes, 0, on.stream>>>(rows);
    } else {
      normalize_by_blocks<<<rows.count, block_warps * warp_lanes, 0, on.stream>>>(rows);
    }
  }
#endif
};
OPGRAFT_OP(NormalizeRows);

}  // namespace opgraft::ops::normalize_rows
