#include "lower/plugin_nodes.hpp"

#include <algorithm>
#include <utility>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "lower/driver.hpp"
#include "opgraft/operator_library.hpp"
#include "tensorrt/abi/stock_plugins.hpp"

namespace opgraft::lowering {
namespace {

bool is_stock(const Node& node, trt::Major major) {
  return node.get<std::string>("plugin_namespace").value_or("").empty() && trt::is_stock_plugin(major, node.op_type);
}

bool is_stock(const Node& node, trt::Release release) {
  if (node.op_type == "ModulatedDeformConv2d" && release < trt::Release{8, 6}) return false;
  return is_stock(node, *trt::known_major(release.major));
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
  if (node.get<std::string>("plugin_namespace").value_or(op.domain()) == op.domain()) {
    node.op_type = op.name();
    graph::mark_as_plugin(node, op.domain(),
                          node.get<std::string>("plugin_version").value_or(std::to_string(op.version())));
  }
  if (node.find("plugin_version") == nullptr) node.set("plugin_version", std::to_string(op.version()));
  if (std::ranges::count(node.inputs, "") != 0) {
    fail("{} omits an input before its last one, which TensorRT cannot tell a plugin", printable(node.op_type));
  }
  protect_integers(node);
}

void check_stock_request(const op::Operator& op, const Node& node, trt::Release release) {
  if (!is_stock(node, trt::Major::v8)) {
    warn("NVIDIA has no plugin for {}, so the engine still needs the operator's library", op.name());
  } else if (!is_stock(node, release)) {
    refuse(fmt::format("TensorRT {} does not have the plugin {}", release.text(), node.op_type),
           "leave out --stock-plugins to use opgraft's");
  }
}

/// Layers of the parser's own, which NVIDIA's tools write.
bool is_parser_layer(const Node& node) {
  return node.op_type.starts_with("TRT_") || node.op_type == "ImageScaler" || node.op_type == "ScaledTanh" ||
         node.op_type == "ParametricSoftplus";
}

bool has_hand_written_library(const PluginPaths& paths) {
  return std::ranges::any_of(paths, [](const auto& path) { return OperatorLibrary(path).operators().empty(); });
}

void route_undeclared(const Node& node, Driver& driver) {
  const Target& target = driver.target();
  if (graph::is_standard_operator(node.op_type)) {
    refuse(fmt::format("TensorRT ignores the domain '{}', and would compute ONNX's own {}", printable(node.domain),
                       node.op_type),
           "point the node at the operator that is meant, with `opgraft graph retarget`");
  }
  if (is_parser_layer(node) || is_stock(node, target.release)) {
    driver.explain({"NVIDIA ships it with TensorRT"}, Verdict::native);
  } else if (target.has_plugin ? target.has_plugin(node) : has_hand_written_library(target.plugins)) {
    driver.explain({"it is left to a TensorRT plugin library"}, Verdict::grafted);
  } else if (is_stock(node, trt::Major::v8)) {
    refuse(fmt::format("TensorRT {} no longer has this plugin, and no loaded library has it", target.release.text()));
  } else if (node.domain == "com.microsoft") {
    refuse("it is ONNX Runtime's own operator, which TensorRT lacks",
           "give the model as it was before ONNX Runtime optimised it, and quantise with QuantFormat.QDQ; or write the "
           "operator with `opgraft new`");
  } else {
    refuse("TensorRT has no layer or plugin for it",
           "pass the library that has it with --plugin, or write one with `opgraft new`");
  }
}

/// What the operator gives if each real input has this type; nothing if it refuses that.
std::optional<std::vector<ValueInfo>> outputs_in(DataType type, const op::Operator& op, const Site& at) {
  std::deque<graph::Fact> facts;
  std::vector<const graph::Fact*> inputs;
  for (const Value input : at.inputs()) {
    inputs.push_back(&facts.emplace_back(input.fact()));
    if (input.is_floating()) facts.back().info.type = type;
  }
  try {
    return graph::infer_plugin(op, at.node(), inputs);
  } catch (const std::runtime_error&) {
    return {};
  }
}

}  // namespace

std::optional<Values> in_another_precision(const Node& node, Driver& driver) {
  const Site at(driver, node, 0);
  const std::optional<op::Operator> op = driver.newest().plugins.find(node);
  Values inputs = at.inputs();
  const auto real = std::ranges::find_if(inputs, &Value::is_floating);
  if (!op || real == inputs.end()) return {};
  const DataType given = real->type();
  for (const DataType type : {DataType::float32, DataType::float16}) {
    if (!outputs_in(type, *op, at)) continue;
    for (Value& input : inputs) input = input.is_floating() ? cast(input, type) : input;
    Values outputs = at.again(inputs);
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      const DataType declared = at.output(i).type();
      if (outputs[i].type() == type) outputs[i] = cast(outputs[i], declared != DataType::undefined ? declared : given);
    }
    return outputs;
  }
  // Before TensorRT 11, the builder quantises real tensors by their ranges.
  auto quantized = at.release().major < 11 ? outputs_in(DataType::int8, *op, at) : std::nullopt;
  if (!quantized) return {};
  for (std::size_t i = 0; i < quantized->size(); ++i) {
    if (quantized->at(i).type == DataType::int8) quantized->at(i).type = given;
    driver.learn(at.output(i), quantized->at(i));
  }
  return driver.keep(node);
}

bool is_standard(const Node& node) {
  // ONNX Runtime's tools write these three in its own domain, with the standard meaning.
  if (node.domain == "com.microsoft") {
    return node.op_type == "Gelu" || node.op_type == "QuantizeLinear" || node.op_type == "DequantizeLinear";
  }
  return node.is(node.op_type) && graph::is_standard_operator(node.op_type);
}

void forget_stock_twin(Node& node) {
  if (!node.is("ScatterElements") || !node.get<std::string>("plugin_namespace").value_or("").empty()) return;
  node.erase("plugin_namespace");
  node.erase("plugin_version");
}

std::vector<const Rule*> rules_for_plugin(const Node& node, const Driver& driver) {
  // Whoever names the built-in operator's own domain asks for its kernel.
  if (node.domain == graph::own_domain) return {};
  const std::optional<op::Operator> op = driver.newest().plugins.find(node);
  if (!op || op->domain() != graph::own_domain) return {};
  std::vector<const Rule*> rules = rules_for(op->name());
  std::erase_if(rules, [](const Rule* rule) { return rule->operators.empty(); });
  return rules;
}

void route_plugin(Node& node, Driver& driver) {
  // An empty name crashes the parser of TensorRT 8.
  while (!node.inputs.empty() && node.inputs.back().empty()) node.inputs.pop_back();
  const std::optional<op::Operator> op = driver.newest().plugins.find(node);
  if (!op) return route_undeclared(node, driver);
  const Target& target = driver.target();
  if (target.stock_plugins && node.find("plugin_namespace") == nullptr && is_stock(node, trt::Major::v8)) {
    node.set("plugin_namespace", std::string());
  }
  point_at(*op, node);
  if (target.stock_plugins) check_stock_request(*op, node, target.release);
  if (is_stock(node, target.release)) {
    driver.explain({"NVIDIA ships it with TensorRT"}, Verdict::native);
  } else {
    driver.explain({fmt::format("it is the operator {}::{}", op->domain(), op->name())}, Verdict::grafted);
  }
}

}  // namespace opgraft::lowering
