// Where TensorRT departs from ONNX on a node that the whitelist alone would let through, or would stop without saying
// what is at stake. A lowering rule tests each row's condition, and names the row by its key.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "tensorrt/releases/release.hpp"

namespace opgraft::trt {

enum class Effect : std::uint8_t { wrong, refused, costly };
/// Whether the node was given, as it is, to `executed_release`.
enum class Evidence : std::uint8_t { read, run };

struct Gap {
  std::string_view key;
  std::string_view operators;
  /// A clause that follows "TensorRT 8.5".
  std::string_view text;
  Releases releases;
  Effect effect;
  Evidence evidence = Evidence::read;
};

// clang-format off
inline constexpr auto gaps = std::to_array<Gap>({
    {"arg_axis", "ArgMax, ArgMin", "takes only the last four axes of a tensor with two or more", every_release, Effect::refused},
    {"clip_crossed", "Clip", "gives the lower bound when it exceeds the upper", every_release, Effect::wrong, Evidence::run},
    {"constant_int", "Constant", "reads value_int and value_ints as 0 or nothing", before(10, 0), Effect::wrong},
    {"conv_bias", "Conv, ConvTranspose", "needs a constant bias", before(10, 0), Effect::refused},
    {"conv_kernel_shape", "Conv", "needs kernel_shape when the weights are computed", before(10, 0), Effect::refused},
    {"conv_weights", "Conv, ConvTranspose", "needs weights of a fixed shape", every_release, Effect::refused},
    {"cumsum_loop", "CumSum", "sums in a loop of one step for each element", before(10, 8), Effect::costly},
    {"deform_conv", "DeformConv", "swaps height and width, in a plugin that needs cuBLAS", since(10, 1), Effect::wrong},
    {"dequantized_reader", "Cast, Gather, Resize, ScatterND, Where and others", "misapplies the scale of a DequantizeLinear before it, or fails to build", before(10, 0), Effect::wrong, Evidence::run},
    {"dropout_mask", "Dropout", "gives a false mask for NaN, and for all before opset 12", every_release, Effect::wrong},
    {"einsum", "Einsum", "takes two operands at most, without ellipsis, diagonal, broadcast or capitals", every_release, Effect::refused, Evidence::run},
    {"fused_product", "Einsum, GRU, Gemm, LSTM, MatMul, RNN", "needs cuBLAS for a product that it fuses with other nodes", before(10, 0), Effect::refused, Evidence::run},
    {"gemm_rank", "Gemm", "takes matrices only", every_release, Effect::refused},
    {"global_lp_pool", "GlobalLpPool", "leaves out the absolute value", every_release, Effect::wrong},
    {"grid_sample_mode", "GridSample", "samples the nearest pixel when the mode is linear or cubic", every_release, Effect::wrong, Evidence::run},
    {"grid_sample_rank", "GridSample", "samples images only, not volumes", every_release, Effect::refused, Evidence::run},
    {"grid_sample_types", "GridSample", "takes an image and a grid of one type", every_release, Effect::refused},
    {"group_norm_scale", "GroupNormalization", "is not known to take opset 18's scale for each group", every_release, Effect::refused},
    {"if_layers", "If", "runs only some kinds of layer in a branch, and no plugin", before(10, 0), Effect::refused},
    {"index_type", "GatherND, ScatterND", "reads no opset in which these indices may be int32", every_release, Effect::refused},
    {"infinite_constant", "Equal, Where", "takes an infinite constant for 1e38", before(10, 0), Effect::wrong, Evidence::run},
    {"infinite_operand", "Add, Div, Less, Max, Mul and their kin", "takes an infinite operand, or one over a constant zero, for 1e38", before(10, 0), Effect::wrong, Evidence::run},
    {"instance_norm", "InstanceNormalization", "uses a plugin that needs cuDNN", before(10, 0), Effect::costly},
    {"instance_norm_rank", "InstanceNormalization", "takes 3 to 5 axes", every_release, Effect::refused},
    {"int8_numbers", "any", "takes int8 inputs and outputs only as symmetrically quantised values", before(10, 0), Effect::refused, Evidence::run},
    {"integer_reduction", "ReduceMax, ReduceMin, ReduceProd, ReduceSum", "reduces integers as floats, which are exact only up to 2^24", before(10, 0), Effect::wrong, Evidence::run},
    {"late_truths", "any", "takes no truth values in a tensor whose shape depends on the data", before(8, 6), Effect::refused, Evidence::run},
    {"layer_norm_outputs", "LayerNormalization", "gives no mean or deviation", every_release, Effect::refused},
    {"layer_norm_stash", "LayerNormalization, RMSNormalization", "ignores stash_type, so half-precision statistics may overflow", since(11, 0), Effect::wrong},
    {"log_softmax", "LogSoftmax", "takes the logarithm of Softmax, which underflows to -inf", every_release, Effect::wrong},
    {"log_sum_exp", "ReduceLogSumExp", "subtracts no maximum, so it overflows above 88", every_release, Effect::wrong, Evidence::run},
    {"loop_counter", "Loop", "gives its body the iteration number as a vector of one element", before(8, 6), Effect::wrong, Evidence::run},
    {"loop_layers", "Loop, Scan", "runs only some kinds of layer in a loop, and no plugin", before(10, 0), Effect::refused, Evidence::run},
    {"lrn_rank", "LRN", "takes 4 axes", every_release, Effect::refused},
    {"masked_fill", "ScatterND", "cannot tell that a mask has as many true elements as NonZero finds", every_release, Effect::refused, Evidence::run},
    {"matmul_vector", "MatMul", "drops the wrong axis of a vector times a batch of matrices", every_release, Effect::wrong},
    {"mean_half", "Mean", "misreads its own factor in half precision", since(10, 0), Effect::wrong},
    {"nms", "NonMaxSuppression", "looks at 5000 boxes at most, and orders its rows by score, not class", every_release, Effect::wrong},
    {"non_zero_input", "NonZero", "fails on an input of truth values whose positions are then gathered", before(10, 0), Effect::refused, Evidence::run},
    {"pad_axes", "Pad", "takes no axes", before(10, 0), Effect::refused, Evidence::run},
    {"pad_negative", "Pad", "takes no negative pads", every_release, Effect::refused, Evidence::run},
    {"pool_ceil", "AveragePool, MaxPool", "treats the last window of ceil_mode in its own way", every_release, Effect::wrong, Evidence::run},
    {"pool_indices", "MaxPool", "gives no indices", every_release, Effect::refused, Evidence::run},
    {"pool_window", "AveragePool, LpPool, MaxPool", "limits a window's size, and its padding to less than that", every_release, Effect::refused},
    {"pow_types", "Pow", "takes a base and an exponent of one floating-point type", every_release, Effect::refused},
    {"quantize_form", "QuantizeLinear, DequantizeLinear", "takes only symmetric int8 with constant scales", every_release, Effect::refused},
    {"quantize_defaults", "QuantizeLinear, DequantizeLinear", "needs the zero point and the axis written out", before(10, 0), Effect::refused},
    {"quantized_weights", "DequantizeLinear", "takes no int8 constants", before(10, 0), Effect::refused},
    {"random_like", "RandomNormalLike, RandomUniformLike", "is not known to take a constant input", every_release, Effect::refused},
    {"recurrent_layout", "GRU, LSTM, RNN", "ignores layout, and takes time first", every_release, Effect::wrong},
    {"reduce_axes", "Reduce*", "ignores the axes input and reduces every axis", before(10, 0), Effect::wrong, Evidence::run},
    {"reduce_nothing", "Reduce*", "reduces every axis when asked to reduce none", every_release, Effect::wrong, Evidence::run},
    {"resize_antialias", "Resize", "ignores antialias", before(10, 0), Effect::wrong, Evidence::run},
    {"resize_axes", "Resize", "ignores axes and keep_aspect_ratio_policy, or refuses them", every_release, Effect::wrong, Evidence::run},
    {"resize_fraction", "Resize", "maps by the ratio of the extents, not by the scale", every_release, Effect::wrong},
    {"resize_outer_axes", "Resize", "interpolates only the last three axes, or two if cubic", every_release, Effect::refused},
    {"roi_align", "RoiAlign", "uses a plugin that links cuDNN, samples once by default and gives NaN for an empty box", every_release, Effect::wrong},
    {"scatter_extent", "ScatterElements", "takes no more updates than the data has elements on any axis", every_release, Effect::refused},
    {"scatter_none", "ScatterND", "refuses even a reduction of none", {{10, 0}, {10, 9}}, Effect::refused},
    {"scatter_reduction", "ScatterElements, ScatterND", "ignores the reduction and overwrites", before(10, 0), Effect::wrong, Evidence::run},
    {"shape_range", "Shape", "ignores start and end", before(10, 0), Effect::wrong, Evidence::run},
    {"slice_axes", "Slice", "needs the axes written out unless all are sliced in order", every_release, Effect::refused},
    {"softmax_flat", "Softmax, LogSoftmax", "is given opset 17 or later, in which the axes are not flattened", every_release, Effect::costly},
    {"softmax_vector", "Softmax", "takes two axes at least", every_release, Effect::refused, Evidence::run},
    {"split_uneven", "Split", "rounds the parts down and loses the rest", before(10, 0), Effect::wrong, Evidence::run},
    {"squeeze_dynamic", "Squeeze", "needs the axes written out", every_release, Effect::refused, Evidence::run},
    {"swapped_axes", "Reshape", "is given one Transpose for the three nodes that transpose attention's keys", every_release, Effect::costly},
    {"top_k_axis", "TopK", "takes only the last four axes", every_release, Effect::refused},
    {"top_k_limit", "TopK", "takes a K from 1 to 3840", every_release, Effect::refused, Evidence::run},
    {"trilu_default", "Trilu", "takes the lower triangle when upper is left out", every_release, Effect::wrong},
    {"trilu_infinite", "Trilu", "makes its zeros by multiplying, so infinities become NaN", before(10, 15), Effect::wrong, Evidence::run},
    {"whole_quotient", "Div", "may miss the last bits of a quotient, and so the whole number that it is rounded to", every_release, Effect::wrong, Evidence::run},
});
// clang-format on

/// A row of `gaps`. A key that has none does not compile.
struct GapKey {
  // NOLINTNEXTLINE(*-explicit-*): rules write the key alone
  consteval GapKey(const char* key) {
    while (gaps.at(row).key != key) ++row;
  }
  const Gap& operator*() const { return gaps[row]; }

  std::size_t row = 0;
};

}  // namespace opgraft::trt
