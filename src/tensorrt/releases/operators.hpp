// The whitelist: what TensorRT's ONNX parser takes. An operator, type or attribute that is not here never reaches it.
// Nodes are described in ONNX's newest spelling. The exceptions within a row are in gaps.hpp.
#pragma once

#include <array>
#include <string_view>

#include "tensorrt/releases/release.hpp"

namespace opgraft::trt {

/// The element types of an operator's data, as bits.
namespace takes {
inline constexpr unsigned float32 = 1;
/// float16, and from TensorRT 10 bfloat16.
inline constexpr unsigned halves = 2;
/// int32 and int64.
inline constexpr unsigned integers = 4;
inline constexpr unsigned booleans = 8;
inline constexpr unsigned floats = float32 | halves;
inline constexpr unsigned numbers = floats | integers;
inline constexpr unsigned anything = numbers | booleans;
}  // namespace takes

struct NativeOperators {
  /// This and the next lists are parted by spaces.
  std::string_view names;
  unsigned types;
  /// Each is "name", or "name=a|b" if only those values are right.
  std::string_view attributes = {};
  /// The positions of the inputs that must be constants.
  std::string_view constants = {};
  Releases releases = every_release;
};

// Of the rows for an operator, the last that holds the release counts.
// clang-format off
inline constexpr auto native_operators = std::to_array<NativeOperators>({
    {"Acos Acosh Asin Asinh Atan Atanh Ceil Cos Cosh Erf Exp Floor HardSwish IsNaN Log PRelu Pow Reciprocal Relu Round "
     "Sigmoid Sign Sin Sinh Softplus Softsign Sqrt Tan Tanh GlobalAveragePool GlobalMaxPool MatMul", takes::floats},
    {"Abs Add Clip Div Equal Greater GreaterOrEqual Less LessOrEqual Max Min Mul Neg Sub Sum Where", takes::numbers},
    {"Where", takes::anything, "", "", since(10, 0)},
    {"And Not Or Xor", takes::booleans},
    {"Elu LeakyRelu ThresholdedRelu", takes::floats, "alpha"},
    {"HardSigmoid", takes::floats, "alpha beta"},
    {"Selu", takes::floats, "alpha gamma"},
    {"Celu", takes::float32, "alpha"},
    {"Shrink", takes::float32, "bias lambd"},
    {"Mean", takes::float32},
    {"Mod", takes::integers, "fmod=0|1"},
    {"IsInf", takes::floats, "detect_negative detect_positive", "", since(8, 6)},
    {"Gelu", takes::floats, "approximate=none|tanh", "", since(10, 0)},
    {"Mish", takes::floats, "", "", since(10, 0)},
    {"Swish", takes::floats, "alpha", "", since(11, 0)},
    {"Softmax LogSoftmax", takes::floats, "axis"},

    {"Expand Identity NonZero Size Tile", takes::anything},
    {"Cast", takes::anything, "to saturate round_mode"},
    {"Constant ConstantOfShape", takes::anything, "value"},
    {"Constant", takes::anything, "value value_float value_floats value_int value_ints", "", since(10, 0)},
    {"Concat Flatten Gather GatherElements", takes::anything, "axis"},
    {"GatherND", takes::anything, "batch_dims"},
    {"Reshape", takes::anything, "allowzero"},
    {"Transpose", takes::anything, "perm"},
    {"Squeeze Unsqueeze", takes::anything, "", "1"},
    {"Slice", takes::anything, "", "3"},
    {"Split", takes::anything, "axis num_outputs"},
    {"Shape", takes::anything, "start end"},
    {"Range", takes::float32 | takes::integers, "stash_type"},
    {"Pad", takes::numbers, "mode=constant|reflect|edge", "3"},
    {"Pad", takes::numbers, "mode=constant|reflect|edge|wrap", "3", since(10, 0)},
    {"DepthToSpace", takes::numbers, "blocksize mode=DCR|CRD"},
    {"SpaceToDepth", takes::numbers, "blocksize mode=DCR"},
    {"ScatterElements", takes::numbers, "axis reduction=none"},
    {"ScatterND", takes::numbers, "reduction=none"},
    {"OneHot", takes::numbers, "axis", "1"},
    {"Trilu", takes::numbers, "upper"},
    {"CumSum", takes::numbers, "exclusive reverse", "1"},

    {"ReduceMax ReduceMin ReduceProd ReduceSum", takes::numbers, "keepdims noop_with_empty_axes", "1"},
    {"ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMean ReduceSumSquare", takes::floats,
     "keepdims noop_with_empty_axes", "1"},
    {"ArgMax ArgMin", takes::floats, "axis keepdims select_last_index"},
    {"TopK", takes::floats, "axis largest sorted=1", "1"},

    {"Gemm", takes::floats, "alpha beta transA transB"},
    {"Einsum", takes::floats, "equation"},
    {"Conv", takes::floats, "auto_pad=NOTSET|VALID|SAME_UPPER|SAME_LOWER dilations group kernel_shape pads strides"},
    {"ConvTranspose", takes::floats, "auto_pad=NOTSET dilations group kernel_shape output_padding pads strides"},
    {"MaxPool", takes::floats,
     "auto_pad=NOTSET|VALID|SAME_UPPER|SAME_LOWER ceil_mode dilations=1 kernel_shape pads storage_order strides"},
    {"AveragePool", takes::floats,
     "auto_pad=NOTSET|VALID|SAME_UPPER|SAME_LOWER ceil_mode count_include_pad dilations=1 kernel_shape pads strides"},
    {"LpPool", takes::float32, "auto_pad=NOTSET|VALID ceil_mode=0 dilations=1 kernel_shape p=1|2 pads strides"},
    {"Resize", takes::floats,
     "antialias=0 coordinate_transformation_mode=half_pixel|pytorch_half_pixel|align_corners|asymmetric cubic_coeff_a "
     "exclude_outside extrapolation_value keep_aspect_ratio_policy=stretch mode=nearest|linear|cubic "
     "nearest_mode=round_prefer_floor|round_prefer_ceil|floor|ceil"},
    {"GridSample", takes::floats, "align_corners=0|1 mode=nearest|linear|cubic padding_mode=zeros|border|reflection"},
    {"NonMaxSuppression", takes::floats, "center_point_box=0|1"},

    {"BatchNormalization", takes::floats, "epsilon momentum training_mode=0"},
    {"InstanceNormalization", takes::floats, "epsilon"},
    {"LayerNormalization", takes::floats, "axis epsilon stash_type=1", "", since(8, 6)},
    {"GroupNormalization", takes::floats, "epsilon num_groups stash_type=1", "", since(10, 9)},
    {"RMSNormalization", takes::floats, "axis epsilon stash_type=1", "", since(10, 15)},
    {"LpNormalization", takes::float32, "axis p=1|2"},
    {"LRN", takes::floats, "alpha beta bias size=1|3|5|7|9|11|13|15"},

    {"RNN", takes::floats, "activations=Tanh|Relu|Sigmoid clip direction hidden_size layout=0"},
    {"GRU", takes::floats, "activations=Tanh|Relu|Sigmoid clip direction hidden_size layout=0 linear_before_reset"},
    {"LSTM", takes::floats, "activations=Tanh|Relu|Sigmoid direction hidden_size input_forget=0 layout=0"},

    {"RandomNormal RandomNormalLike", takes::floats, "dtype=1|10 mean scale seed shape"},
    {"RandomUniform RandomUniformLike", takes::floats, "dtype=1|10 high low seed shape"},
});
// clang-format on

/// Every other operator above has been part of an engine that gave the right answer on `executed_release`.
inline constexpr std::string_view only_read =
    "CumSum RandomNormal RandomNormalLike RandomUniform RandomUniformLike ReduceL1";

}  // namespace opgraft::trt
