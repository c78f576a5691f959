// ScaledDotProductAttentionTRT: attention that also gives its weights, as two matrix products round a softmax.
#include <opgraft/op.hpp>

#include "../common/port.hpp"
#include "../dense/product.hpp"
#ifdef __CUDACC__
#include "../common/warp.cuh"
#endif

namespace opgraft::ops::dot_product_attention {

using namespace kit;

/// Scaling the keys, and not the products, keeps those within half precision.
template <class T>
struct TransposeKeys {
  const T* keys;
  T* transposed;
  Divisor count;
  Divisor depth;
  float scale;

  OPGRAFT_HD void operator()(int index) const {
    const auto [line, key] = count.divide(index);
    const auto [batch, channel] = depth.divide(line);
    transposed[index] = scale * static_cast<float>(keys[(((batch * count.value()) + key) * depth.value()) + channel]);
  }
};

template <class T>
struct Softmax {
  T* weights;
  const T* mask;  ///< May be null.
  int rows;
  int mask_rows;
  int mask_repeats;  ///< How many neighbouring rows share one of the mask's.
  int length;

  /// One of `workers` takes its share of a row. `across` combines a number from each, as their sum or their largest.
  template <class Across>
  OPGRAFT_HD void apply(int row, int worker, int workers, const Across& across) const {
    T* values = weights + (row * length);
    const T* bias = mask == nullptr ? nullptr : mask + (row / mask_repeats % mask_rows * length);
    const auto logit = [&](int i) {
      return static_cast<float>(values[i]) + (bias == nullptr ? 0 : static_cast<float>(bias[i]));
    };
    float peak = -INFINITY;
    for (int i = worker; i < length; i += workers) peak = fmaxf(peak, logit(i));
    peak = across(peak, false);
    float sum = 0;
    for (int i = worker; i < length; i += workers) sum += expf(logit(i) - peak);
    sum = across(sum, true);
    for (int i = worker; i < length; i += workers) values[i] = expf(logit(i) - peak) / sum;
  }
};

template <class T>
void normalize(const Cpu& on, const Softmax<T>& softmax) {
  on.parallel_for(softmax.rows, [&](std::size_t row) {
    softmax.apply(static_cast<int>(row), 0, 1, [](float value, bool /*adds*/) { return value; });
  });
}

#ifdef __CUDACC__
inline constexpr int block_warps = 8;

struct AcrossWarp {
  OPGRAFT_HD float operator()(float value, [[maybe_unused]] bool adds) const {
#ifdef __CUDA_ARCH__
    for (int step = warp_lanes / 2; step > 0; step /= 2) {
      const float other = __shfl_xor_sync(whole_warp, value, step);
      value = adds ? value + other : fmaxf(value, other);
    }
#endif
    return value;
  }
};

template <class T>
__global__ void softmax_by_warps(Softmax<T> softmax) {
  const int row = (block_index() * block_warps) + warp_index();
  if (row < softmax.rows) softmax.apply(row, lane_index(), warp_lanes, AcrossWarp());
}

template <class T>
void normalize(const Cuda& on, const Softmax<T>& softmax) {
  softmax_by_warps<<<divide_up(softmax.rows, block_warps), block_warps * warp_lanes, 0, on.stream>>>(softmax);
}
#endif

struct DotProductAttention {
  static constexpr Id id{"opgraft", "ScaledDotProductAttentionTRT", 1};
  static constexpr std::array aliases{Alias{id.name, "mmdeploy"}, Alias{id.name}};
  static InHalf in_half() { return InHalf::suited; }
  static constexpr std::array input_names{"q", "k", "v", "mask"};
  static constexpr std::array output_names{"y", "weights"};
  static constexpr std::array examples{"B,N,8 B,S,8 B,S,8 N,S N=1..40 S=1..70"};

  static Shapes shape(const Shape<3>& q, const Shape<3>& k, const Shape<3>& v, const std::optional<Shape<>>& mask) {
    require(may_equal(k[0], q[0]) && may_equal(k[2], q[2]) && may_equal(v[0], q[0]) && may_equal(v[1], k[1]), "q ", q,
            ", k ", k, " and v ", v, " must be [B,T,E], [B,S,E] and [B,S,F]");
    if (mask) {
      const Shape<>& m = *mask;
      const bool fits = m.rank() == 2 || (m.rank() == 3 && (may_equal(m[0], 1) || may_equal(m[0], q[0])));
      require(fits && (may_equal(m[-2], 1) || may_equal(m[-2], q[1])) && may_equal(m[-1], k[1]), "for q ", q, " and k ",
              k, ", mask must be [1 or T,S] or [1 or B,1 or T,S], not ", m);
    }
    return {{q[0], q[1], v[2]}, {q[0], q[1], k[1]}};
  }

  static std::size_t workspace(const Shape<3>& /*q*/, const Shape<3>& k) { return Workspace::bytes<float>(k.count()); }

  template <class Device, class T>
  static void multiply_into(const Device& on, const In<T>& a, const In<T>& b, const Out<T, 3>& y) {
    using namespace matrix_product;
    multiply(on, products_of<T>(a, b, nullptr, Activation::none, shaped_like<Out<T>>(y, y.data())));
  }

  template <class Device, class T>
  void run(Device on, In<T, 3> q, In<T, 3> k, In<T, 3> v, OptionalIn<T> mask, Out<T, 3> y, Out<T, 3> weights) const {
    if (indexable(weights.size()) != 0) {
      T* keys = on.workspace.template take<T>(k.size());
      on.each(indexable(k.size()), TransposeKeys<T>{k.data(), keys, Divisor(k.dim(1)), Divisor(k.dim(2)),
                                                    1 / std::sqrt(static_cast<float>(k.dim(2)))});
      multiply_into<Device, T>(on, shaped_like<In<T>>(q, q.data()), shaped_like<In<T>>(k, keys, true), weights);
      const auto length = static_cast<int>(k.dim(1));
      const auto repeats = static_cast<int>(mask.data() != nullptr && mask.dim(mask.rank() - 2) == 1 ? q.dim(1) : 1);
      normalize(on, Softmax<T>{weights.data(), mask.data(), static_cast<int>(weights.size() / length),
                               static_cast<int>(mask.size() / length), repeats, length});
    }
    if (y.size() == 0) return;
    multiply_into<Device, T>(on, shaped_like<In<T>>(weights, weights.data()), shaped_like<In<T>>(v, v.data()), y);
  }
};
OPGRAFT_OP(DotProductAttention);

}  // namespace opgraft::ops::dot_product_attention
