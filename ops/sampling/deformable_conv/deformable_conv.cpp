// Deformable convolution, under our name, MMCV's two and NVIDIA's. They differ in their order of inputs and their
// words.
#include <opgraft/op.hpp>

#include "../../common/arithmetic.hpp"
#include "convolution.hpp"

namespace opgraft::ops::deformable_conv {

using namespace kit;

using Pair = std::array<int, 2>;
template <class T>
using Image = In<T, 4, Layout::linear_or_hwc8>;

struct Settings {
  Pair strides{};
  Pair pads_before{};
  Pair pads_after{};
  Pair dilations{};
  int groups = 1;
  int offset_groups = 1;

  Shape<4> shape(const Shape<4>& x, const Shape<4>& weights, const Shape<4>& offset,
                 const std::optional<Shape<1>>& bias, const std::optional<Shape<4>>& mask) const {
    require(may_equal(x[1], weights[1] * groups) && may_equal(weights[0] % groups, 0), "x ", x, " and weights ",
            weights, " do not make ", groups, " groups");
    require(may_equal(x[1] % offset_groups, 0), "the channels of x ", x, " must divide into ", offset_groups,
            " offset groups");
    Shape<4> y{x[0], weights[0], 0, 0};
    for (int i = 0; i < 2; ++i) {
      const Dim padded = x[2 + i] + pads_before[i] + pads_after[i];
      const Dim span = ((weights[2 + i] - 1) * dilations[i]) + 1;
      require(!span.known() || span.value() > 0, "weights ", weights, " have no taps");
      require(!(padded - span).known() || padded.value() >= span.value(), "x ", x, " is smaller than the kernel");
      if (padded.known()) float_indexable(padded.value());
      y[2 + i] = ((padded - span) / strides[i]) + 1;
    }
    const Shape<4> per_tap{x[0], weights[2] * weights[3] * offset_groups, y[2], y[3]};
    const Shape<4> pairs{x[0], per_tap[1] * 2, y[2], y[3]};
    require(may_equal(offset, pairs), "offset must be ", pairs, ", not ", offset);
    if (mask) require(may_equal(*mask, per_tap), "mask must be ", per_tap, ", not ", *mask);
    if (bias) require(may_equal((*bias)[0], y[1]), "bias ", *bias, " must have an element for each output channel");
    return y;
  }

  template <class Device, class T, class Offset>
  void run(const Device& on, const Image<T>& x, const In<T, 4>& weights, const In<Offset, 4>& offset, const T* bias,
           const T* mask, const Out<T, 4>& y) const {
    if (indexable(y.size()) == 0) return;
    indexable(x.dim(0) * x.stride(0));
    indexable(weights.size());
    indexable(offset.size());
    const auto direction = [&](int i) {
      return Direction{static_cast<int>(x.dim(2 + i)), strides[i], pads_before[i], dilations[i]};
    };
    convolve(on, Problem<T>{x.data(),
                            weights.data(),
                            offset.data(),
                            bias,
                            mask,
                            y.data(),
                            std::is_same_v<Offset, float>,
                            static_cast<int>(x.stride(0)),
                            static_cast<int>(x.stride(1)),
                            static_cast<int>(x.stride(3)),
                            static_cast<int>(x.dim(0)),
                            static_cast<int>(x.dim(1)),
                            static_cast<int>(y.dim(1)),
                            groups,
                            offset_groups,
                            direction(0),
                            direction(1),
                            Divisor(y.stride(1)),
                            Divisor(y.dim(3)),
                            Divisor(weights.dim(2) * weights.dim(3)),
                            Divisor(weights.dim(3))});
  }

#ifdef OPGRAFT_CUDA
  std::size_t workspace(const Shape<4>& x, const Shape<4>& weights, const Shape<4>& offset) const {
    return convolution_workspace(x, weights, offset, groups, offset_groups);
  }
#endif
};

struct ConvBase {
  static constexpr bool launches_kernels = true;
  static constexpr std::array output_names{"y"};
  static InHalf in_half() { return InHalf::suited; }
  using Dtypes = FloatsAndCoordinates;

  Settings settings;
};

/// ONNX's DeformConv.
struct DeformableConv : ConvBase {
  static constexpr Id id{"opgraft", "DeformableConv", 1};
  static constexpr std::array input_names{"x", "weights", "offset", "bias", "mask"};
  static constexpr std::array examples{
      "B,24,H,7 10,12,3,2 B,36,H,6@-2..2 10 B,18,H,6 H=1..30 pads=1,0,1,0 group=2 offset_group=3"};

  Attr<"strides", Pair, AtLeast<1>> strides = {1, 1};
  Attr<"pads", std::array<int, 4>, AtLeast<0>> pads = {0, 0, 0, 0};
  Attr<"dilations", Pair, AtLeast<1>> dilations = {1, 1};
  Attr<"group", int, AtLeast<1>> group = 1;
  Attr<"offset_group", int, AtLeast<1>> offset_group = 1;

  void validate() { settings = {strides, {pads[0], pads[1]}, {pads[2], pads[3]}, dilations, group, offset_group}; }

  Shape<4> shape(const Shape<4>& x, const Shape<4>& weights, const Shape<4>& offset,
                 const std::optional<Shape<1>>& bias, const std::optional<Shape<4>>& mask) const {
    return settings.shape(x, weights, offset, bias, mask);
  }

#ifdef OPGRAFT_CUDA
  std::size_t cuda_workspace(const Shape<4>& x, const Shape<4>& weights, const Shape<4>& offset) const {
    return settings.workspace(x, weights, offset);
  }
#endif

  template <class Device, class T, class Offset>
  void run(Device on, Image<T> x, In<T, 4> weights, In<Offset, 4> offset, OptionalIn<T, 1> bias, OptionalIn<T, 4> mask,
           Out<T, 4> y) const {
    settings.run(on, x, weights, offset, bias.data(), mask.data(), y);
  }
};
OPGRAFT_OP(DeformableConv);

/// Pairs are (height, width), as exporters write them.
struct PluginConvBase : ConvBase {
  Attr<"stride", Pair, AtLeast<1>> stride = {1, 1};
  Attr<"padding", List<int>, AtLeast<0>> padding = {0, 0};
  Attr<"dilation", Pair, AtLeast<1>> dilation = {1, 1};

  void settle(int groups, int offset_groups) {
    const List<int>& pads = *padding;
    // MMDeploy writes each of the two twice.
    const bool is_doubled = pads.size() == 4 && pads[0] == pads[1] && pads[2] == pads[3];
    require(pads.size() == 2 || is_doubled, "padding must be (height, width), or (height, height, width, width)");
    const Pair pair{pads[0], pads[pads.size() - 1]};
    settings = {stride, pair, pair, dilation, groups, offset_groups};
  }
};

struct MmcvDeformConv : PluginConvBase {
  static constexpr Id id{"opgraft", "MMCVDeformConv2d", 1};
  static constexpr std::array aliases{Alias{id.name, "mmdeploy"}, Alias{id.name, "mmcv"}, Alias{id.name}};
  static constexpr std::array input_names{"x", "offset", "weights"};
  static constexpr std::array examples{"B,8,H,7 B,12,H,6@-2..2 5,8,3,2 H=1..30 padding=1,1,0,0"};

  Attr<"groups", int, AtLeast<1>> groups = 1;
  Attr<"deform_groups", int, AtLeast<1>> deform_groups = 1;
  // MMCV's own exporter writes these two, and neither changes the result.
  Attr<"bias", int, AtLeast<0>, AtMost<0>> bias = 0;
  Attr<"im2col_step", int> im2col_step = 0;

  void validate() { settle(groups, deform_groups); }

  Shape<4> shape(const Shape<4>& x, const Shape<4>& offset, const Shape<4>& weights) const {
    return settings.shape(x, weights, offset, {}, {});
  }

#ifdef OPGRAFT_CUDA
  std::size_t cuda_workspace(const Shape<4>& x, const Shape<4>& offset, const Shape<4>& weights) const {
    return settings.workspace(x, weights, offset);
  }
#endif

  template <class Device, class T, class Offset>
  void run(Device on, Image<T> x, In<Offset, 4> offset, In<T, 4> weights, Out<T, 4> y) const {
    const T* const absent = nullptr;
    settings.run(on, x, weights, offset, absent, absent, y);
  }
};
OPGRAFT_OP(MmcvDeformConv);

struct ModulatedConvBase : PluginConvBase {
  static constexpr std::array input_names{"x", "offset", "mask", "weights", "bias"};
  static constexpr std::array examples{"B,8,H,7 B,12,H,6@-2..2 B,6,H,6 5,8,3,2 5 H=1..30 padding=1,0"};

  Shape<4> shape(const Shape<4>& x, const Shape<4>& offset, const Shape<4>& mask, const Shape<4>& weights,
                 const std::optional<Shape<1>>& bias) const {
    return settings.shape(x, weights, offset, bias, mask);
  }

#ifdef OPGRAFT_CUDA
  std::size_t cuda_workspace(const Shape<4>& x, const Shape<4>& offset, const Shape<4>& /*mask*/,
                             const Shape<4>& weights) const {
    return settings.workspace(x, weights, offset);
  }
#endif

  template <class Device, class T, class Offset>
  void run(Device on, Image<T> x, In<Offset, 4> offset, In<T, 4> mask, In<T, 4> weights, OptionalIn<T, 1> bias,
           Out<T, 4> y) const {
    settings.run(on, x, weights, offset, bias.data(), mask.data(), y);
  }
};

struct MmcvModulatedConv : ModulatedConvBase {
  static constexpr Id id{"opgraft", "MMCVModulatedDeformConv2d", 1};
  static constexpr std::array aliases{Alias{id.name, "mmdeploy"}, Alias{id.name, "mmcv"}, Alias{id.name}};

  Attr<"groups", int, AtLeast<1>> groups = 1;
  Attr<"deform_groups", int, AtLeast<1>> deform_groups = 1;

  void validate() { settle(groups, deform_groups); }
};
OPGRAFT_OP(MmcvModulatedConv);

template <int Version>
struct NvidiaModulatedConv : ModulatedConvBase {
  static constexpr Id id{"opgraft", "ModulatedDeformConv2d", Version};
  static constexpr std::array aliases{Alias{id.name, "", never}, Alias{id.name, "trt", never},
                                      Alias{id.name, "TRT", never}};

  Attr<"group", int, AtLeast<1>> group = 1;
  Attr<"deformable_group", int, AtLeast<1>> deformable_group = 1;

  void validate() { settle(group, deformable_group); }
};
using NvidiaModulatedConv1 = NvidiaModulatedConv<1>;
using NvidiaModulatedConv2 = NvidiaModulatedConv<2>;
OPGRAFT_OP(NvidiaModulatedConv1);
OPGRAFT_OP(NvidiaModulatedConv2);

}  // namespace opgraft::ops::deformable_conv
