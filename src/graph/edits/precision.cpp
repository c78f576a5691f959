// Half precision ends at 65504, and past 2048 it cannot even count. Trouble therefore spreads two ways: forward from
// what makes large numbers, and backward from what needs exact ones. Both stop at convolutions and matrix products,
// which are what half precision is for.
#include "graph/edits/precision.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <ranges>
#include <unordered_map>

#include "graph/einsum.hpp"
#include "graph/nodes.hpp"
#include "graph/onnx/schemas.hpp"

namespace opgraft::graph {
namespace {

using NodeSet = std::unordered_set<const Node*>;
using ValueSet = std::unordered_set<std::string_view>;

constexpr float largest_half = 65504;
/// What operators call the inputs that hold positions.
constexpr std::array position_ports{"rois", "boxes", "grid", "offset", "offsets", "locations", "coordinates", "points"};

/// What the plugins of a graph say of themselves.
class Declared {
 public:
  Declared(const Graph& graph, const Plugins& plugins) {
    for (const Node& node : graph.nodes) {
      const auto op = is_standard_operator(node.op_type) ? std::nullopt : plugins.find(node);
      if (op && op->declares_half_precision()) said_[&node] = instantiate(*op, node).half_precision();
    }
  }

  /// `what` is one of OPGRAFT_HALF_*.
  bool says(const Node& node, int what) const {
    const auto found = said_.find(&node);
    return found != said_.end() && found->second == what;
  }

 private:
  std::unordered_map<const Node*, int> said_;
};

/// It sums nothing, so it is no more than a Mul. Rotary embeddings make their angles so.
bool is_outer_product(const Node& node, const GraphIndex& index) {
  if (node.is("MatMul")) {
    const Dims left = index.info(node.input(0)).dims();
    return left.size() >= 2 && left.back() == 1;
  }
  return node.is("Einsum") && std::ranges::all_of(node.inputs, [&](const std::string& input) {
           return index.info(input).dims().size() == 1;
         });
}

bool is_heavy(const Node& node, const GraphIndex& index, const Declared& declared) {
  if (declared.says(node, OPGRAFT_HALF_SUITED)) return true;
  if (is_outer_product(node, index)) return false;
  return is_one_of(node, {"Conv", "ConvTranspose", "DeformConv", "Gemm", "MatMul", "Einsum", "Attention"});
}

bool makes_large_numbers(const Node& node, const GraphIndex& index, const Declared& declared) {
  if (node.is("Mul")) return node.input(0) == node.input(1);
  if (node.is("Cast")) {
    const DataType from = index.info(node.input(0)).type;
    return !is_floating(from) && size_of(from) > 1;
  }
  if (declared.says(node, OPGRAFT_HALF_LARGE_OUTPUTS)) return true;
  return is_one_of(
      node, {"Floor", "Ceil", "Round", "Exp", "Pow", "Range", "CumSum", "CumProd", "ReduceSum", "ReduceSumSquare",
             "ReduceProd", "ReduceL1", "ReduceL2", "ReduceLogSum", "ReduceLogSumExp", "Det", "DFT", "STFT"});
}

bool restores_range(const Node& node, const Declared& declared) {
  if (declared.says(node, OPGRAFT_HALF_BOUNDED_OUTPUTS)) return true;
  return is_one_of(node, {"Log", "Tanh", "Sigmoid", "Softmax", "LogSoftmax", "Erf", "Sin", "Cos", "LayerNormalization",
                          "InstanceNormalization", "BatchNormalization", "GroupNormalization"});
}

/// The first input from which on the node reads positions, sizes or tiny numbers, or the number of inputs.
std::size_t first_exact_input(const Node& node, const GraphIndex& index, const Plugins& plugins,
                              const Declared& declared) {
  if (declared.says(node, OPGRAFT_HALF_EXACT_INPUTS) || is_called_nms(node)) return 0;
  if (is_one_of(node, {"Range", "Floor", "Ceil", "Round", "Mod", "Sin", "Cos", "Tan", "Log"})) return 0;
  if (node.is("Cast") && !node.outputs.empty() && !is_floating(index.info(node.outputs[0]).type)) return 0;
  if (is_one_of(node, {"Resize", "Upsample", "RoiAlign", "MaxRoiPool", "GridSample"})) return 1;
  if (node.is("DeformConv")) return 2;
  for (std::size_t i = 0; i < node.inputs.size(); ++i) {
    if (is_position_input(node, i, plugins)) return i;
  }
  return node.inputs.size();
}

/// Statistics lose their precision before they overflow, and so does a mean of many values.
bool takes_statistics(const Node& node, const GraphIndex& index) {
  constexpr std::int64_t many = 2048;
  if (is_one_of(node, {"LayerNormalization", "InstanceNormalization", "GroupNormalization", "RMSNormalization",
                       "LpNormalization", "MeanVarianceNormalization"})) {
    return true;
  }
  if (!is_one_of(node, {"ReduceMean", "GlobalAveragePool"})) return false;
  const ValueInfo& input = index.info(node.input(0));
  const Dims dims = input.dims();
  const Constant* listed = index.constant(node.input(1));
  const Ints axes = listed != nullptr ? listed->ints() : node.get<Ints>("axes").value_or(Ints());
  // Only the pooling of a small image is safe.
  if (dims.size() != 4 || (node.is("ReduceMean") && (axes.size() != 2 || (axes[0] + 4) % 4 + (axes[1] + 4) % 4 != 5)))
    return true;
  return dims[2] < 0 || dims[3] < 0 || dims[2] > many || dims[3] > many || dims[2] * dims[3] > many;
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

bool reads_inexact_number(const Node& node, const GraphIndex& index) {
  return std::ranges::any_of(node.inputs, [&](const std::string& input) {
    const Constant* constant = index.constant(input);
    if (constant == nullptr || constant->size() != 1 || constant->type() != DataType::float32) return false;
    const float number = constant->floats().front();
    return from_float16(to_float16(number)) != number;
  });
}

/// A learned scale and shift of a whole tensor, as in HGNet. Rounding those two numbers errs the same way in every
/// element, so the next convolution adds the errors up where it would average others out.
void keep_scales_with_shifts(const Graph& graph, const GraphIndex& index, NodeSet& full) {
  for (const Node& shift : graph.nodes) {
    if (!shift.is("Add") || !reads_inexact_number(shift, index)) continue;
    for (const std::string& input : shift.inputs) {
      const Node* scale = index.producer(input);
      if (scale != nullptr && scale->is("Mul") && reads_inexact_number(*scale, index)) full.insert({scale, &shift});
    }
  }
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

bool reads_any(const Node& node, const ValueSet& values) {
  return std::ranges::any_of(node.inputs, [&](const std::string& input) { return values.contains(input); });
}

bool writes_any(const Node& node, const ValueSet& values) {
  return std::ranges::any_of(node.outputs, [&](const std::string& output) { return values.contains(output); });
}

ValueSet fed_inputs(const Graph& graph, const GraphIndex& index) {
  ValueSet fed;
  for (const ValueInfo& input : graph.inputs) {
    if (index.constant(input.name) == nullptr) fed.insert(input.name);
  }
  return fed;
}

/// What may be in pixels: the inputs, and whatever is multiplied by a stride or a picture's size.
ValueSet unscaled_sources(const Graph& graph, const GraphIndex& index) {
  const auto is_stride = [&](const std::string& name) {
    constexpr float least_stride = 8;
    constexpr std::size_t sampled = 64;
    const Constant* constant = index.constant(name);
    if (constant == nullptr || constant->type() != DataType::float32) return false;
    const Tensor factors = constant->tensor();
    return std::ranges::all_of(std::views::take(factors.values<float>(), sampled),
                               [](float factor) { return factor >= least_stride; });
  };
  ValueSet sources = fed_inputs(graph, index);
  for (const Node& node : graph.nodes) {
    if (node.is("Mul") && std::ranges::any_of(node.inputs, is_stride)) sources.insert(node.outputs.at(0));
  }
  return sources;
}

/// These values, and what their elements reach without passing a node that `stops` them.
ValueSet reached_from(ValueSet reached, const Graph& graph, const auto& stops) {
  for (const Node& node : graph.nodes) {
    if (!is_one_of(node, {"Shape", "Size"}) && reads_any(node, reached) && !stops(node))
      reached.insert(node.outputs.begin(), node.outputs.end());
  }
  reached.erase("");
  return reached;
}

/// How many terms a product of two operands sums. -1 if that is not fixed, and 0 for any other node.
std::int64_t summed_terms(const Node& node, const GraphIndex& index) {
  const Dims left = index.info(node.input(0)).dims();
  const Dims right = index.info(node.input(1)).dims();
  if (node.is("MatMul") || node.op_type == "MatrixProduct")
    return std::max(left.empty() ? -1 : left.back(), right.size() < 2 ? -1 : right[right.size() - 2]);
  if (!node.is("Einsum") || node.inputs.size() != 2) return 0;
  const auto rank = [&](std::size_t input) {
    const auto& shape = index.info(node.input(input)).shape;
    return shape ? std::optional(shape->size()) : std::nullopt;
  };
  const std::optional<EinsumLabels> labels = einsum_labels(node, std::array{rank(0), rank(1)});
  if (!labels) return -1;
  std::int64_t terms = 1;
  for (std::size_t axis = 0; axis < labels->inputs[0].size(); ++axis) {
    if (labels->output.find(labels->inputs[0][axis]) != std::string::npos) continue;
    if (axis >= left.size() || left[axis] < 0) return -1;
    terms *= left[axis];
  }
  return terms;
}

/// What a Softmax gives or is to read, as far as the nearest products. It keeps those of attention in range.
ValueSet around_softmax(const Graph& graph, const GraphIndex& index, const Declared& declared) {
  const auto is_softmax = [&](const Node& node) {
    return node.is("Softmax") || declared.says(node, OPGRAFT_HALF_BOUNDED_OUTPUTS);
  };
  const auto stops = [&](const Node& node) { return is_heavy(node, index, declared); };
  ValueSet after;
  ValueSet before;
  for (const Node& node : std::views::reverse(graph.nodes)) {
    if (is_softmax(node)) after.insert(node.outputs.at(0));
    if (is_softmax(node) || (!stops(node) && !node.is("Shape") && writes_any(node, before)))
      before.insert(node.inputs.begin(), node.inputs.end());
  }
  before.merge(reached_from(std::move(after), graph, stops));
  return before;
}

/// Follows large numbers until they are brought back into range.
class LargeValues {
 public:
  LargeValues(const Graph& graph, const GraphIndex& index, const Declared& declared)
      : index_(&index),
        declared_(&declared),
        unfit_(constants_out_of_range(graph, index)),
        data_(reached_from(fed_inputs(graph, index), graph, [](const Node& /*node*/) { return false; })),
        attended_(around_softmax(graph, index, declared)),
        raw_(reached_from(unscaled_sources(graph, index), graph, [&](const Node& node) {
          return is_heavy(node, index, declared) || restores_range(node, declared) || takes_statistics(node, index) ||
                 node.is("Cast") || (node.is("Gather") && index.constant(node.input(0)) != nullptr);
        })) {}

  /// Whether the node makes or reads any. Nodes come in the graph's order.
  bool visit(const Node& node) {
    if (!is_source(node) && (is_heavy(node, *index_, *declared_) || !reads_any(node, large_))) return false;
    if (!restores_range(node, *declared_) && !normalises(node)) {
      for (const std::string& output : node.outputs) {
        if (index_->info(output).type == DataType::float32) large_.insert(output);
      }
    }
    return true;
  }

  bool are_read_by(const Node& node) const { return reads_any(node, large_); }

 private:
  /// As in linear attention or a Gram matrix, where no weight scales the terms and nothing makes them cancel.
  bool sums_data(const Node& node) const {
    constexpr std::int64_t many = 1024;
    if (!data_.contains(node.input(0)) || !data_.contains(node.input(1)) || attended_.contains(node.input(0)) ||
        attended_.contains(node.input(1)) || attended_.contains(node.outputs.at(0))) {
      return false;
    }
    const std::int64_t terms = summed_terms(node, *index_);
    return terms < 0 || terms >= many || (terms > 0 && are_read_by(node));
  }

  bool is_source(const Node& node) const {
    const auto filler = node.is("ConstantOfShape") ? node.get<Constant>("value") : std::nullopt;
    // These may be a box's sides.
    const bool multiplies_inputs = node.is("Mul") && raw_.contains(node.input(0)) && raw_.contains(node.input(1));
    return makes_large_numbers(node, *index_, *declared_) || multiplies_inputs || sums_data(node) ||
           reads_any(node, unfit_) || (filler && !fits_half(*filler));
  }

  bool inverts(const Node* node) const {
    return node != nullptr && (node->is("Reciprocal") || (node->is("Div") && !data_.contains(node->input(0))));
  }

  bool is_inverse_root(const std::string& value) const {
    const Node* inversion = index_->producer(value);
    const Node* root = inverts(inversion) ? index_->producer(inversion->inputs.back()) : nullptr;
    return root != nullptr && root->is("Sqrt") && large_.contains(inversion->inputs.back());
  }

  bool normalises(const Node& node) const {
    const std::string& result = node.outputs.at(0);
    // The root of an epsilon fits, but its inverse may not.
    if (node.is("Sqrt")) {
      return !data_.contains(result) ||
             std::ranges::none_of(index_->consumers(result), [&](const Node* next) { return inverts(next); });
    }
    if (node.is("Mul")) return is_inverse_root(node.input(0)) || is_inverse_root(node.input(1));
    if (!node.is("Div") || is_inverse_root(result)) return false;
    // A sum of squares is still large once it is divided by their number.
    return !large_.contains(node.input(0)) || !data_.contains(node.input(0)) || data_.contains(node.input(1));
  }

  const GraphIndex* index_;
  const Declared* declared_;
  ValueSet unfit_;
  ValueSet data_;
  ValueSet attended_;
  ValueSet raw_;
  ValueSet large_;
};

void spread_backward(const Graph& graph, const GraphIndex& index, const Plugins& plugins, const Declared& declared,
                     const LargeValues& large, NodeSet& full) {
  ValueSet exact;
  ValueSet logged;
  for (const Node& node : std::views::reverse(graph.nodes)) {
    const bool is_light = !is_heavy(node, index, declared);
    if (node.is("Log") || (is_light && writes_any(node, logged))) logged.insert(node.inputs.begin(), node.inputs.end());
    // A mel filter bank stands between a power spectrum and its logarithm.
    const bool feeds_exact =
        writes_any(node, exact) && (is_light || (writes_any(node, logged) && large.are_read_by(node)));
    const std::size_t first = feeds_exact ? 0 : first_exact_input(node, index, plugins, declared);
    // Resize takes its pixels and its scales in different types, and so may an operator that suits half precision.
    // The others have one type for all.
    const bool is_mixed = declared.says(node, OPGRAFT_HALF_SUITED) && first != 0;
    if (first == 0 || (first < node.inputs.size() && !is_mixed && !is_one_of(node, {"Resize", "Upsample"})))
      full.insert(&node);
    for (std::size_t i = first; i < node.inputs.size(); ++i) {
      if (is_mixed && !is_position_input(node, i, plugins)) continue;
      if (index.info(node.inputs[i]).type == DataType::float32) exact.insert(node.inputs[i]);
    }
  }
}

}  // namespace

bool is_position_input(const Node& node, std::size_t input, const Plugins& plugins) {
  const auto op = is_standard_operator(node.op_type) ? std::nullopt : plugins.find(node);
  return op && input < op->inputs().size() &&
         std::ranges::count(position_ports, std::string_view(op->inputs()[input].name)) != 0;
}

bool is_quantized(const Node& node, const GraphIndex& index) {
  if (is_one_of(node, {"QuantizeLinear", "DequantizeLinear", "DynamicQuantizeLinear"})) return true;
  // A cast after DequantizeLinear would hide the pattern from which TensorRT makes an int8 layer.
  return std::ranges::any_of(node.inputs, [&](const std::string& input) {
    const Node* producer = index.producer(input);
    return producer != nullptr && producer->is("DequantizeLinear");
  });
}

NodeSet needs_full_precision(const Graph& graph, const GraphIndex& index, const NodeNames& given,
                             const Plugins& plugins) {
  NodeSet full;
  for (const Node& node : graph.nodes) {
    if (takes_statistics(node, index) || (!node.outputs.empty() && given.contains(node.outputs.front())))
      full.insert(&node);
  }
  keep_scales_with_shifts(graph, index, full);
  const Declared declared(graph, plugins);
  LargeValues large(graph, index, declared);
  for (const Node& node : graph.nodes) {
    if (large.visit(node)) full.insert(&node);
  }
  spread_backward(graph, index, plugins, declared, large, full);
  std::erase_if(full, [&](const Node* node) { return is_quantized(*node, index); });
  return full;
}

NodeNames sensitive_nodes(const Model& model, const NodeNames& given, const PluginPaths& plugins) {
  NodeNames names;
  for (const Node* node : needs_full_precision(model.graph, GraphIndex(model.graph), given, Plugins(plugins))) {
    if (!node->outputs.empty()) names.insert(node->outputs.front());
  }
  return names;
}

}  // namespace opgraft::graph
