// NormalizeRows: ONNX's LayerNormalization and RMSNormalization over the last axis, in one kernel.
#include "normalize_rows.hpp"

#include <functional>

#include "../common/index.hpp"
#ifdef __CUDACC__
#include "../common/warp.cuh"
#endif

namespace opgraft::ops::normalize_rows {

using namespace kit;

template <class T>
void normalize(const Cpu& on, const Rows<T>& rows) {
  on.parallel_for(rows.count, [&](std::size_t row) {
    rows.template normalize<double>(static_cast<int>(row), 0, 1, std::identity());
  });
}
template void normalize(const Cpu&, const Rows<float>&);
template void normalize(const Cpu&, const Rows<Half>&);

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

template <class T>
void normalize(const Cuda& on, const Rows<T>& rows) {
  constexpr int longest_for_a_warp = 1024;
  if (rows.count == 0) return;
  if (rows.length <= longest_for_a_warp) {
    normalize_by_warps<<<divide_up(rows.count, block_warps), block_warps * warp_lanes, 0, on.stream>>>(rows);
  } else {
    normalize_by_blocks<<<rows.count, block_warps * warp_lanes, 0, on.stream>>>(rows);
  }
}
template void normalize(const Cuda&, const Rows<float>&);
template void normalize(const Cuda&, const Rows<Half>&);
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

  template <class Device, class T>
  void run(Device on, In<T> x, In<T, 1> scale, OptionalIn<T, 1> bias, Out<T> y) const {
    const auto length = static_cast<int>(scale.size());
    normalize(on, Rows<T>{x.data(), scale.data(), bias.data(), y.data(), indexable(x.size()) / std::max(length, 1),
                          length, epsilon, subtract_mean});
  }
};
OPGRAFT_OP(NormalizeRows);

}  // namespace opgraft::ops::normalize_rows
