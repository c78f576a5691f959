#include "../common/arithmetic.hpp"
#include "../common/index.hpp"
#include "../dense/normalize_rows.hpp"

namespace opgraft::ops::normalize_rows {

using namespace kit;

/// MMDeploy's InstanceNormalization, which is also how it exports GroupNorm.
struct InstanceNorm {
  static constexpr Id id{"opgraft", "TRTInstanceNormalization", 1};
  static constexpr std::array aliases{Alias{id.name, "mmdeploy"}, Alias{id.name}};
  static constexpr bool launches_kernels = true;
  static InHalf in_half() { return InHalf::bounded_outputs; }
  static constexpr std::array input_names{"x", "scale", "bias"};
  static constexpr std::array output_names{"y"};
  static constexpr std::array examples{"B,3,N 3 3 N=2..1500"};
  using Dtypes = OneOf<Mix<float, float>, Mix<Half, float>, Mix<Half, Half>>;

  Attr<"epsilon", float> epsilon = 1e-5F;

  static Shape<> shape(const Shape<>& x, const Shape<1>& scale, const Shape<1>& bias) {
    require(x.rank() >= 3, "x must have 3 axes or more, not ", x);
    require(may_equal(scale[0], x[1]) && may_equal(bias[0], x[1]), "scale ", scale, " and bias ", bias,
            " must have an element for each channel of x ", x);
    return x;
  }

  template <class Device, class T, class Weight>
  void run(Device on, In<T> x, In<Weight, 1> scale, In<Weight, 1> bias, Out<T> y) const {
    if (indexable(x.size()) == 0) return;
    normalize(on, Rows<T>{.x = x.data(),
                          .scale = nullptr,
                          .bias = nullptr,
                          .y = y.data(),
                          .count = static_cast<int>(x.dim(0) * x.dim(1)),
                          .length = static_cast<int>(x.stride(1)),
                          .epsilon = epsilon,
                          .centres = true,
                          .channels = static_cast<int>(x.dim(1)),
                          .channel_scale = Reals::of(scale.data()),
                          .channel_bias = Reals::of(bias.data())});
  }
};
OPGRAFT_OP(InstanceNorm);

}  // namespace opgraft::ops::normalize_rows
