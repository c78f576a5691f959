#include "graph/onnx/tools.hpp"

#include <onnx/checker.h>
#include <onnx/defs/parser.h>

#include <algorithm>
#include <cctype>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "graph/names.hpp"
#include "graph/onnx/proto.hpp"
#include "graph/onnx/schemas.hpp"

// Declared here because its header brings every adapter along, which takes as long to compile as this whole folder.
namespace ONNX_NAMESPACE::version_conversion {
ModelProto ConvertVersion(const ModelProto& model, int target_version);
}

namespace opgraft {
namespace graph {
namespace {

/// Where plugins of the default domain wait while ONNX's tools, which reject them there, do their work.
constexpr std::string_view parking_domain = "opgraft.parked";

void park_plugins(Model& model) {
  for_each_node(model, [](Node& node, std::vector<Opset>& opsets) {
    if (!same_domain(node.domain, "") || is_standard_operator(node.op_type)) return;
    node.domain = parking_domain;
    import_domain(opsets, parking_domain);
  });
}

onnx::ModelProto to_proto(const Model& model, const Placer& place) {
  onnx::ModelProto proto;
  write_model(model, proto, place);
  for (const Initializer& initializer : model.graph.initializers) {
    write_initializer(initializer, *proto.mutable_graph()->add_initializer(), place);
  }
  return proto;
}

Model convert_version(const Model& model, std::int64_t version) {
  return through_onnx(model, [&](onnx::ModelProto& proto) {
    proto = onnx::version_conversion::ConvertVersion(proto, static_cast<int>(version));
  });
}

}  // namespace

Model through_onnx(const Model& model, const std::function<void(onnx::ModelProto&)>& change) {
  std::vector<Constant> weights;
  onnx::ModelProto proto = to_proto(model, [&](const Constant& constant, onnx::TensorProto& tensor) {
    if (constant.storage().bytes.size() <= small_tensor_bytes) return false;
    set_external(tensor, "location", std::to_string(weights.size()));
    weights.push_back(constant);
    return true;
  });
  change(proto);
  return read_model(proto, [&](const onnx::TensorProto& tensor, Constant::Storage& storage) {
    storage = weights.at(std::stoul(external_entry(tensor, "location"))).storage();
  });
}

Strings annotated_names(const Graph& graph) {
  onnx::GraphProto proto;
  restore(graph.extras, proto);
  Strings names;
  for (const auto& annotation : proto.quantization_annotation()) {
    for (const auto& parameter : annotation.quant_parameter_tensor_names()) names.push_back(parameter.value());
  }
  return names;
}

void rename_in_annotations(Graph& graph, const Renames& renames) {
  onnx::GraphProto proto;
  restore(graph.extras, proto);
  const auto rename = [&](std::string& name) {
    if (const auto found = renames.find(name); found != renames.end()) name = found->second;
  };
  for (auto& annotation : *proto.mutable_quantization_annotation()) {
    rename(*annotation.mutable_tensor_name());
    for (auto& parameter : *annotation.mutable_quant_parameter_tensor_names()) rename(*parameter.mutable_value());
  }
  graph.extras = proto.SerializeAsString();
}

std::string node_metadata(const Node& node, std::string_view key) {
  onnx::NodeProto proto;
  restore(node.extras, proto);
  const auto found = std::ranges::find(proto.metadata_props(), key, &onnx::StringStringEntryProto::key);
  return found != proto.metadata_props().end() ? found->value() : "";
}

std::string reference_of(const Attribute& attribute) {
  onnx::AttributeProto proto;
  restore(attribute.extras, proto);
  return proto.ref_attr_name();
}

std::optional<std::string> structural_error(const Model& model) {
  Model lenient = model;
  lenient.ir_version = std::min<std::int64_t>(model.ir_version, onnx::IR_VERSION);
  park_plugins(lenient);
  return checker_error(lenient);
}

Model parse_onnx_text(const std::string& text) {
  onnx::ModelProto proto;
  onnx::OnnxParser parser(text);
  std::string problem;
  try {
    problem = parser.Parse(proto).ErrorMessage();
    if (problem.empty() && !parser.EndOfInput()) problem = "there is text after the graph";
  } catch (const std::exception& error) {
    problem = fmt::format("a number is malformed or out of range ({})", error.what());
  }
  if (!problem.empty()) fail("not valid ONNX text: {}", one_line(problem));
  return read_model(proto, [](const onnx::TensorProto& tensor, Constant::Storage& /*storage*/) {
    fail("the tensor '{}' has external data, which ONNX text cannot reach", tensor.name());
  });
}

std::string one_line(std::string_view message) {
  std::string line;
  for (const char character : trim(message)) {
    const bool is_gap = character == ' ' || std::iscntrl(static_cast<unsigned char>(character)) != 0;
    if (!is_gap || !line.ends_with(' ')) line += is_gap ? ' ' : character;
  }
  return line;
}

}  // namespace graph

std::optional<std::string> checker_error(const Model& model) {
  try {
    ONNX_NAMESPACE::checker::check_model(graph::to_proto(model, graph::detach_weights));
    return std::nullopt;
  } catch (const std::runtime_error& error) {
    return graph::one_line(error.what());
  }
}

void upgrade_opset(Model& model, std::int64_t version) {
  const std::int64_t current = model.opset();
  if (current >= version) return;
  if (!model.functions.empty() || !model.graph.sparse_initializers.empty()) {
    fail("cannot convert a model with functions or sparse constants from opset {} to {}", current, version);
  }
  Model prepared = model;
  tidy(prepared);  // the converter needs sorted nodes, and shapes for some operators
  graph::park_plugins(prepared);
  Model converted;
  try {
    converted = current == 0 ? prepared : graph::convert_version(prepared, version);
  } catch (const std::exception& error) {
    fail("cannot convert the model from opset {} to {}: {}", current, version, graph::one_line(error.what()));
  }
  graph::for_each_node(converted, [](Node& node, std::vector<Opset>& /*opsets*/) {
    if (node.domain == graph::parking_domain) node.domain.clear();
  });
  // The converter forgets whatever it has no use for, so only what it rewrites is taken from it.
  model.graph.nodes = std::move(converted.graph.nodes);
  model.graph.initializers = std::move(converted.graph.initializers);
  model.graph.inputs = std::move(prepared.graph.inputs);
  model.ir_version = std::max(model.ir_version, Model::create("", version).ir_version);
  model.set_opset("", version);
  tidy(model);
}

}  // namespace opgraft
