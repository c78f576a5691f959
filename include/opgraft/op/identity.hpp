// What an operator is called, and the element types it comes in.
#pragma once

#include <opgraft/descriptor.h>

#include <string_view>

namespace opgraft::kit {

/// The name by which models and hosts know an operator.
struct Id {
  /// Both the ONNX domain and the TensorRT namespace.
  const char* domain;
  const char* name;
  int version = 1;
};

/// For Alias::tensorrt_since.
inline constexpr int never = OPGRAFT_NEVER;

/// A spelling that existing models use: `name` in the ONNX `domain`, and in TensorRT's empty namespace.
struct Alias {
  const char* name;
  const char* domain = "";
  /// The first TensorRT major that has no stock plugin of this name. Older ones are left to their own.
  int tensorrt_since = 0;
};

/// The alternatives for a kernel's template parameter, in order of preference.
template <class... Alternatives>
struct OneOf {};

/// One alternative for a kernel with several type parameters.
template <class... Types>
struct Mix {};

namespace detail {

// ONNX Runtime would silently replace the standard operator with one of the same name, and TensorRT would ignore it.
inline constexpr std::string_view standard_names =
    " Abs Acos Acosh Add AffineGrid And ArgMax ArgMin Asin Asinh Atan Atanh Attention AveragePool "
    "BatchNormalization Bernoulli BitCast BitShift BitwiseAnd BitwiseNot BitwiseOr BitwiseXor BlackmanWindow Cast "
    "CastLike CausalConvWithState Ceil Celu CenterCropPad Clip Col2Im Compress Concat ConcatFromSequence Constant "
    "ConstantOfShape Conv ConvInteger ConvTranspose Cos Cosh CumProd CumSum DFT DeformConv DepthToSpace "
    "DequantizeLinear DequantizePacked Det Div Dropout DynamicQuantizeLinear Einsum Elu Equal Erf Exp Expand "
    "Expm1 EyeLike Flatten Floor GRU Gather GatherElements GatherND GeGLU Gelu Gemm GlobalAveragePool "
    "GlobalLpPool GlobalMaxPool Greater GreaterOrEqual GridSample GroupNormalization GroupedMatMul HammingWindow "
    "HannWindow HardSigmoid HardSwish Hardmax Identity If ImageDecoder InstanceNormalization IsInf IsNaN LRN LSTM "
    "LayerNormalization LeakyRelu Less LessOrEqual LinearAttention Log Log1p LogCumSumExp LogSoftmax Loop "
    "LpNormalization LpPool MatMul MatMulInteger Max MaxPool MaxRoiPool MaxUnpool Mean MeanVarianceNormalization "
    "MelWeightMatrix Min Mish Mod Mul Multinomial Neg NegativeLogLikelihoodLoss NonMaxSuppression NonZero Not "
    "OneHot Optional OptionalGetElement OptionalHasElement Or PRelu Pack Pad Pow QLinearConv QLinearMatMul "
    "QuantizeLinear RMSNormalization RNN RandomNormal RandomNormalLike RandomUniform RandomUniformLike Range "
    "Reciprocal ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd "
    "ReduceSum ReduceSumSquare RegexFullMatch Relu Reshape Resize ReverseSequence RoiAlign RotaryEmbedding Round "
    "STFT Scan Scatter ScatterElements ScatterND Selu SequenceAt SequenceConstruct SequenceEmpty SequenceErase "
    "SequenceInsert SequenceLength SequenceMap Shape Shrink Sigmoid Sign Sin Sinh Size Slice Softmax "
    "SoftmaxCrossEntropyLoss Softplus Softsign SpaceToDepth Split SplitToSequence Sqrt Squeeze StringConcat "
    "StringNormalizer StringSplit Sub Sum SwiGLU Swish Tan Tanh TensorScatter TfIdfVectorizer ThresholdedRelu "
    "Tile TopK Transpose Trilu Unique Unpack Unsqueeze Upsample Where Xor ";

constexpr bool is_standard_name(std::string_view name) {
  for (std::size_t begin = 1; begin < standard_names.size();) {
    std::size_t end = begin;
    while (standard_names[end] != ' ') ++end;
    if (standard_names.substr(begin, end - begin) == name) return true;
    begin = end + 1;
  }
  return false;
}

}  // namespace detail
}  // namespace opgraft::kit
