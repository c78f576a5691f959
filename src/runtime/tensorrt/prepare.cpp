#include "runtime/tensorrt/prepare.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "hosts/tensorrt/abi/builder.hpp"
#include "hosts/tensorrt/abi/stock_plugins.hpp"
#include "opgraft/edits.hpp"
#include "registry/find_operator.hpp"
#include "runtime/tensorrt/label.hpp"

namespace opgraft::trt {
namespace {

void collect_nodes(std::deque<Node>& nodes, std::vector<Node*>& all) {
  for (Node& node : nodes) {
    all.push_back(&node);
    for (Attribute& attribute : node.attributes) {
      for (Graph& body : attribute.graphs) collect_nodes(body.nodes, all);
    }
  }
}

std::vector<Node*> all_nodes(Model& model) {
  std::vector<Node*> all;
  collect_nodes(model.graph.nodes, all);
  for (Function& function : model.functions) collect_nodes(function.nodes, all);
  return all;
}

/// The parser mislabels int64 and bool tensors, and cuts every integer to 32 bits without a word.
void protect_integers(Node& node) {
  for (Attribute& attribute : node.attributes) {
    const auto* tensor = std::get_if<Constant>(&attribute.value);
    if (tensor != nullptr && (tensor->type() == DataType::int64 || tensor->type() == DataType::boolean)) {
      node.set(attribute.name, tensor->ints());
    }
    Ints values;
    if (const auto* one = std::get_if<std::int64_t>(&attribute.value)) values = {*one};
    if (const auto* several = std::get_if<Ints>(&attribute.value)) values = *several;
    for (const std::int64_t value : values) {
      if (std::in_range<std::int32_t>(value)) continue;
      fail("the attribute {} of {} is {}, but TensorRT gives plugins 32-bit integers", printable(attribute.name),
           printable(node.op_type), value);
    }
  }
}

/// Whatever spelling a node has in ONNX, TensorRT finds the operator under its own name and namespace.
void point_at(const op::Operator& op, Node& node) {
  if (node.find("plugin_namespace") == nullptr) {
    node.op_type = op.name();
    node.set("plugin_namespace", op.domain());
  }
  if (node.find("plugin_version") == nullptr) node.set("plugin_version", std::to_string(op.version()));
  // An empty name crashes the parser of TensorRT 8.
  while (!node.inputs.empty() && node.inputs.back().empty()) node.inputs.pop_back();
  if (std::find(node.inputs.begin(), node.inputs.end(), "") != node.inputs.end()) {
    fail("{} omits an input before its last one, which TensorRT cannot tell a plugin", printable(node.op_type));
  }
  protect_integers(node);
  for (const Attribute& attribute : node.attributes) {
    if (attribute.name.starts_with("plugin_") || op.find_attribute(attribute.name) != nullptr) continue;
    warn("{} has no attribute '{}', so it is ignored", op.name(), printable(attribute.name));
  }
}

void check_stock_plugin(const op::Operator& op, const Node& node, Version tensorrt) {
  const bool is_stock = node.get<std::string>("plugin_namespace") == "" && is_stock_plugin(Major::v8, node.op_type);
  if (!is_stock) {
    warn("NVIDIA has no plugin for {}, so the engine still needs the operator's library", op.name());
  } else if (!is_stock_plugin(*known_major(tensorrt.major), node.op_type)) {
    fail("TensorRT {} no longer has the plugin {}: leave out --stock-plugins to use opgraft's", tensorrt.text(),
         node.op_type);
  }
}

void route_plugins(Model& model, const BuildOptions& options, Version tensorrt) {
  set_nms_provider(model, options.stock_plugins ? NmsProvider::stock : NmsProvider::opgraft);
  const std::vector<OperatorLibrary> libraries = OperatorLibrary::builtin_and(options.plugins);
  for (Node* node : all_nodes(model)) {
    const std::optional<op::Operator> op = find_operator(libraries, node->domain, node->op_type);
    if (!op) continue;
    point_at(*op, *node);
    if (options.stock_plugins) check_stock_plugin(*op, *node, tensorrt);
  }
}

std::set<DataType> types_in(Model& model) {
  std::set<DataType> types;
  for (const ValueInfo& input : model.graph.inputs) types.insert(input.type);
  for (const ValueInfo& output : model.graph.outputs) types.insert(output.type);
  for (const Initializer& initializer : model.graph.initializers) types.insert(initializer.value.type());
  for (const Node* node : all_nodes(model)) {
    if (node->is("Cast")) types.insert(static_cast<DataType>(node->get<std::int64_t>("to").value_or(0)));
  }
  return types;
}

bool is_quantized(Model& model) {
  const std::vector<Node*> nodes = all_nodes(model);
  return std::any_of(nodes.begin(), nodes.end(),
                     [](const Node* node) { return node->is("QuantizeLinear") || node->is("DequantizeLinear"); });
}

/// The build would fail only after minutes, naming a node that TensorRT made up.
void warn_of_onnx_nms(const Model& model) {
  const auto is_nms = [](const Node& node) { return node.is("NonMaxSuppression"); };
  if (std::ranges::any_of(model.graph.nodes, is_nms) && detector_info(model)) {
    warn("TensorRT 8.5 cannot build a detector converted with --nms onnx; use --nms fused, efficient or batched");
  }
}

/// A label that is too long for a name goes into Detect's `note`, which the plan stores as it is.
std::string place_label(Model& model, Version tensorrt) {
  std::optional<DetectorInfo> info = detector_info(model);
  const auto label = [&] { return Label{tensorrt.text(), info ? info->to_json() : ""}.text(); };
  if (label().size() < max_name_bytes) return label();

  const auto is_detect = [](const Node& node) { return node.domain == "opgraft" && node.op_type == "Detect"; };
  const auto detect = std::find_if(model.graph.nodes.begin(), model.graph.nodes.end(), is_detect);
  if (detect != model.graph.nodes.end()) {
    detect->set("note", label());
  } else {
    warn("only an engine with the fused NMS has room for {} class names; this one numbers them", info->names.size());
  }
  info->names.clear();
  return label();
}

}  // namespace

PreparedModel prepare(Model model, const BuildOptions& options, Version tensorrt) {
  const Major major = *known_major(tensorrt.major);
  if (!options.int8_ranges.empty() && !builder_flag::int8.exists(major)) {
    fail("TensorRT {} takes int8 scales from QuantizeLinear nodes only", tensorrt.text());
  }
  if (options.fp16 && !builder_flag::fp16.exists(major)) to_fp16(model, {}, options.plugins);
  if (major == Major::v8) warn_of_onnx_nms(model);
  route_plugins(model, options, tensorrt);

  const std::set<DataType> types = types_in(model);
  PreparedModel prepared{.network_name = place_label(model, tensorrt),
                         .fp16 = options.fp16 || types.contains(DataType::float16),
                         .bf16 = types.contains(DataType::bfloat16),
                         .int8 = !options.int8_ranges.empty() || is_quantized(model)};
  prepared.model = std::move(model);
  return prepared;
}

}  // namespace opgraft::trt
