// Each float that a node computes with gets the error of rounding it to half precision after scaling it by a number
// that changes from run to run. Unlike independent noise, that keeps equal values equal and errs the same way across
// a flat region, as an engine does. Simple numbers stay exact, or the 1 of a mask times -3e38 would drown everything.
#include "verify/shaken.hpp"

#include <cmath>
#include <map>

#include "graph/facts.hpp"
#include "graph/names.hpp"
#include "opgraft/error.hpp"

namespace opgraft::verify {
namespace {

// Sizes of error, in roundings to half precision or TF32. Each is about twice an engine's, whose weights round too.
constexpr float float32_error = 0x1p-9F;
constexpr float float16_error = 2;
/// TensorRT may also add up a product's terms in half precision.
constexpr float float16_product_error = 5;
constexpr float bfloat16_error = 16;

bool is_product(const Node& node) {
  return is_one_of(
      node, {"Conv", "ConvTranspose", "DeformConv", "Gemm", "MatMul", "Einsum", "Attention", "LSTM", "GRU", "RNN"});
}

/// Any node but these may become a product, and so use TF32.
bool keeps_float32(const Node& node) {
  return is_one_of(node, {"Add",         "Sub",        "Mul",     "Div",   "Pow",     "Sqrt",
                          "Exp",         "Log",        "Neg",     "Abs",   "Relu",    "Clip",
                          "Min",         "Max",        "Cast",    "Where", "Floor",   "Ceil",
                          "Round",       "Reciprocal", "Greater", "Less",  "Equal",   "GreaterOrEqual",
                          "LessOrEqual", "Sin",        "Cos",     "Tan",   "MaxPool", "NonMaxSuppression"});
}

float error_in(const Node& node, std::string_view input, DataType type, Precision precision) {
  const bool is_data = input == node.input(0);
  if (only_moves(node) || is_one_of(node, {"Shape", "Size", "Range", "OneHot"})) return 0;
  if (!is_data && is_one_of(node, {"Resize", "Upsample"})) return 0;
  // Lowering keeps sampling coordinates in float32.
  const bool is_coordinate = !is_data && is_one_of(node, {"GridSample", "RoiAlign"});
  if (is_coordinate && size_of(type) > 2) return float32_error;
  if (precision == Precision::float32) return keeps_float32(node) ? float32_error : float16_error;
  if (precision == Precision::bfloat16) return bfloat16_error;
  return is_product(node) || graph::has_body(node) ? float16_product_error : float16_error;
}

class Shaker {
 public:
  explicit Shaker(Model& model) : builder_(model), scale_(builder_.input("rounding_scale", DataType::float32, {})) {}

  const std::string& scale() const { return scale_; }

  const std::string& shaken(const std::string& tensor, DataType type, float size) {
    std::string& twin = twins_[{tensor, size}];
    if (!twin.empty()) return twin;
    constexpr float huge = 0x1p100F;
    const std::string value = type == DataType::float32 ? tensor : cast(tensor, DataType::float32);
    const std::string finite = clip(value, huge);
    const std::string gain = clip(builder_.add("Mul", {rounding_error(finite, 4), number(huge)}), size);
    const std::string error = rounding_error(builder_.add("Mul", {finite, scale_}), 11);
    twin = builder_.add("Add", {value, builder_.add("Mul", {error, gain})});
    if (type != DataType::float32) twin = cast(twin, type);
    return twin;
  }

 private:
  const std::string& number(float value) {
    std::string& name = numbers_[value];
    if (name.empty()) name = builder_.constant(Constant::scalar(value));
    return name;
  }

  std::string cast(const std::string& value, DataType type) {
    return builder_.add("Cast", {value}, {{"to", static_cast<std::int64_t>(type)}});
  }

  std::string clip(const std::string& value, float bound) {
    if (builder_.model().opset() < 11) return builder_.add("Clip", {value}, {{"min", -bound}, {"max", bound}});
    return builder_.add("Clip", {value, number(-bound), number(bound)});
  }

  /// What rounding to so many significant bits adds, by Veltkamp's splitting.
  std::string rounding_error(const std::string& value, int bits) {
    const std::string large = builder_.add("Mul", {value, number(std::ldexp(1.F, 24 - bits) + 1)});
    return builder_.add("Sub", {builder_.add("Sub", {large, builder_.add("Sub", {large, value})}), value});
  }

  GraphBuilder builder_;
  std::string scale_;
  std::map<float, std::string> numbers_;
  std::map<std::pair<std::string, float>, std::string> twins_;
};

}  // namespace

ShakenModel::ShakenModel(const Anatomy& anatomy, const Strings& outputs, Precision precision,
                         const PluginPaths& plugins)
    : precision_(precision) {
  Model model = anatomy.model();
  if (model.opset() == 0) model.set_opset("", 13);
  Shaker shaker(model);
  scale_input_ = shaker.scale();
  model.graph.nodes.clear();
  for (const Node& node : anatomy.model().graph.nodes) {
    Renames twins;
    for (const std::string_view read : graph::reads_of(node)) {
      const std::string input(read);
      const DataType type = anatomy.index().info(input).type;
      if (!anatomy.varies(input) || !graph::is_floating(type)) continue;
      if (const float size = error_in(node, input, type, precision); size != 0) {
        twins[input] = shaker.shaken(input, type, size);
      }
      if (graph::has_body(node) || node.is("Hardmax") || anatomy.tie_of(node) == Tie::detections) {
        tied_inputs_.insert(input);
      }
    }
    graph::rename_reads(model.graph.nodes.emplace_back(node), twins);
  }
  model.graph.values.clear();
  model.graph.outputs.clear();
  for (const std::string& name : outputs) model.graph.outputs.emplace_back(name, anatomy.index().info(name).type);
  clean_up(model);
  run_ = open_reference(model, plugins);
}

std::optional<Tensors> ShakenModel::run(Tensors inputs, float loudness) {
  const double jitter = precision_ == Precision::float32 ? 0x1p-20 : relative_slack(precision_);
  for (auto& [name, tensor] : inputs) {
    if (!tied_inputs_.contains(name)) continue;
    std::vector<double> values = tensor.to_vector<double>();
    for (double& value : values) value *= 1 + (jitter * (next_fraction(random_) - 0.5));
    tensor = Tensor(tensor.dims(), std::move(values)).cast(tensor.type());
  }
  inputs[scale_input_] = Tensor({}, Floats{loudness * static_cast<float>(1 + next_fraction(random_))});
  try {
    return run_(inputs);
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace opgraft::verify
