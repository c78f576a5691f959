// Half precision ends at 65504, and past 2048 it cannot even count. Trouble therefore spreads two ways: forward from
// what makes large numbers, and backward from what needs exact ones. Both stop at convolutions and matrix products,
// which are what half precision is for.
#include "graph/edits/precision.hpp"

#include <algorithm>
#include <cmath>
#include <initializer_list>
#include <ranges>

namespace opgraft::graph {
namespace {

using NodeSet = std::unordered_set<const Node*>;
using ValueSet = std::unordered_set<std::string_view>;

constexpr float largest_half = 65504;

bool is_one_of(const Node& node, std::initializer_list<std::string_view> op_types) {
  return std::ranges::any_of(op_types, [&](std::string_view op_type) { return node.is(op_type); });
}

bool is_heavy(const Node& node) {
  return is_one_of(node, {"Conv", "ConvTranspose", "DeformConv", "Gemm", "MatMul", "Einsum", "Attention"});
}

bool makes_large_numbers(const Node& node, const GraphIndex& index) {
  if (node.is("Mul")) return node.input(0) == node.input(1);
  if (node.is("Cast")) {
    const DataType from = index.info(node.input(0)).type;
    return !is_floating(from) && size_of(from) > 1;
  }
  return is_one_of(node, {"Exp", "Pow", "Range", "CumSum", "CumProd", "ReduceSum", "ReduceSumSquare", "ReduceProd",
                          "ReduceL1", "ReduceL2", "ReduceLogSum", "ReduceLogSumExp", "Det", "DFT", "STFT"});
}

bool restores_range(const Node& node) {
  return is_one_of(node, {"Div", "Sqrt", "Log", "Tanh", "Sigmoid", "Softmax", "LogSoftmax", "Erf", "Sin", "Cos",
                          "LayerNormalization", "InstanceNormalization", "BatchNormalization", "GroupNormalization"});
}

bool selects_boxes(const Node& node, const GraphIndex& index) {
  if (node.is("NonMaxSuppression") || node.op_type.find("NMS") != std::string::npos) return true;
  // Detect decodes raw heads in float32 itself; rows come decoded, in pixels.
  return node.op_type == "Detect" && index.info(node.input(0)).dims().size() == 3;
}

/// The first input from which on the node reads positions or sizes, or the number of inputs.
std::size_t first_exact_input(const Node& node, const GraphIndex& index) {
  if (selects_boxes(node, index) || is_one_of(node, {"Range", "Floor", "Ceil", "Round"})) return 0;
  if (node.is("Cast") && !node.outputs.empty() && !is_floating(index.info(node.outputs[0]).type)) return 0;
  if (is_one_of(node, {"Resize", "Upsample", "RoiAlign", "MaxRoiPool", "GridSample"})) return 1;
  return node.inputs.size();
}

bool is_quantized(const Node& node, const GraphIndex& index) {
  if (is_one_of(node, {"QuantizeLinear", "DequantizeLinear", "DynamicQuantizeLinear"})) return true;
  // A cast after DequantizeLinear would hide the pattern from which TensorRT makes an int8 layer.
  return std::ranges::any_of(node.inputs, [&](const std::string& input) {
    const Node* producer = index.producer(input);
    return producer != nullptr && producer->is("DequantizeLinear");
  });
}

/// A weight may lose its smallest elements, but a lone number such as an epsilon is there for a reason.
bool fits_half(const Constant& constant) {
  if (constant.type() != DataType::float32) return true;
  const Tensor tensor = constant.tensor();
  const auto values = tensor.values<float>();
  if (std::ranges::any_of(values, [](float value) { return std::isfinite(value) && std::abs(value) > largest_half; })) {
    return false;
  }
  return values.size() != 1 || !(std::abs(from_float16(to_float16(values[0])) - values[0]) > std::abs(values[0]) / 100);
}

ValueSet constants_out_of_range(const Graph& graph, const GraphIndex& index) {
  ValueSet seen;
  ValueSet unfit;
  for (const Node& node : graph.nodes) {
    for (const std::string& input : node.inputs) {
      const Constant* constant = index.constant(input);
      if (constant != nullptr && seen.insert(input).second && !fits_half(*constant)) unfit.insert(input);
    }
  }
  return unfit;
}

void spread_forward(const Graph& graph, const GraphIndex& index, NodeSet& full) {
  const ValueSet unfit = constants_out_of_range(graph, index);
  ValueSet large;
  for (const Node& node : graph.nodes) {
    const auto reads = [&](const ValueSet& values) {
      return std::ranges::any_of(node.inputs, [&](const std::string& input) { return values.contains(input); });
    };
    const auto filler = node.is("ConstantOfShape") ? node.get<Constant>("value") : std::nullopt;
    const bool is_source = makes_large_numbers(node, index) || reads(unfit) || (filler && !fits_half(*filler));
    if (!is_source && (is_heavy(node) || !reads(large))) continue;
    full.insert(&node);
    if (restores_range(node)) continue;
    for (const std::string& output : node.outputs) {
      if (index.info(output).type == DataType::float32) large.insert(output);
    }
  }
}

void spread_backward(const Graph& graph, const GraphIndex& index, NodeSet& full) {
  ValueSet exact;
  for (const Node& node : std::views::reverse(graph.nodes)) {
    const bool feeds_exact = !is_heavy(node) && std::ranges::any_of(node.outputs, [&](const std::string& output) {
      return exact.contains(output);
    });
    const std::size_t first = feeds_exact ? 0 : first_exact_input(node, index);
    // Resize takes its pixels and its scales in different types; the others have one type for all.
    if (first == 0 || (first < node.inputs.size() && !is_one_of(node, {"Resize", "Upsample"}))) full.insert(&node);
    for (std::size_t i = first; i < node.inputs.size(); ++i) {
      if (index.info(node.inputs[i]).type == DataType::float32) exact.insert(node.inputs[i]);
    }
  }
}

}  // namespace

std::unordered_set<const Node*> needs_full_precision(const Graph& graph, const GraphIndex& index) {
  NodeSet full;
  for (const Node& node : graph.nodes) {
    if (is_quantized(node, index)) full.insert(&node);
  }
  spread_forward(graph, index, full);
  spread_backward(graph, index, full);
  return full;
}

}  // namespace opgraft::graph
