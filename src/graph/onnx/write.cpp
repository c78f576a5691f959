// Structs to messages: the inverse of read.cpp.
#include "base/fail.hpp"
#include "graph/onnx/proto.hpp"

namespace opgraft::graph {
namespace {

using google::protobuf::RepeatedPtrField;

void write_opsets(const std::vector<Opset>& opsets, RepeatedPtrField<onnx::OperatorSetIdProto>& field) {
  for (const Opset& opset : opsets) {
    auto& proto = *field.Add();
    restore(opset.extras, proto);
    if (!opset.domain.empty()) proto.set_domain(opset.domain);
    proto.set_version(opset.version);
  }
}

void write_sparse(const SparseInitializer& initializer, onnx::SparseTensorProto& proto) {
  restore(initializer.extras, proto);
  proto.mutable_dims()->Add(initializer.dims.begin(), initializer.dims.end());
  write_initializer({initializer.name, initializer.values}, *proto.mutable_values(), {});
}

void write_all_but_initializers(const Graph& graph, onnx::GraphProto& proto, const Placer& place) {
  restore(graph.extras, proto);
  if (!graph.name.empty()) proto.set_name(graph.name);
  for (const ValueInfo& value : graph.inputs) write_value(value, *proto.add_input());
  for (const ValueInfo& value : graph.outputs) write_value(value, *proto.add_output());
  for (const ValueInfo& value : graph.values) write_value(value, *proto.add_value_info());
  for (const Node& node : graph.nodes) write_node(node, *proto.add_node(), place);
  for (const auto& initializer : graph.sparse_initializers) write_sparse(initializer, *proto.add_sparse_initializer());
}

struct ValueWriter {
  onnx::AttributeProto* proto;
  const Placer* place;

  void operator()(std::monostate /*none*/) const {}
  void operator()(std::int64_t value) const { as(onnx::AttributeProto::INT).set_i(value); }
  void operator()(float value) const { as(onnx::AttributeProto::FLOAT).set_f(value); }
  void operator()(const std::string& value) const { as(onnx::AttributeProto::STRING).set_s(value); }
  void operator()(const Ints& list) const {
    as(onnx::AttributeProto::INTS).mutable_ints()->Add(list.begin(), list.end());
  }
  void operator()(const Floats& list) const {
    as(onnx::AttributeProto::FLOATS).mutable_floats()->Add(list.begin(), list.end());
  }
  void operator()(const Strings& list) const {
    as(onnx::AttributeProto::STRINGS).mutable_strings()->Add(list.begin(), list.end());
  }
  void operator()(const Constant& value) const {
    write_tensor(value, *as(onnx::AttributeProto::TENSOR).mutable_t(), *place);
  }

  onnx::AttributeProto& as(onnx::AttributeProto::AttributeType type) const {
    proto->set_type(type);
    return *proto;
  }
};

}  // namespace

void restore(const std::string& extras, google::protobuf::MessageLite& proto) {
  if (!proto.ParseFromString(extras)) fail("an `extras` member is not an encoded {}", proto.GetTypeName());
}

void write_value(const ValueInfo& value, onnx::ValueInfoProto& proto) {
  restore(value.extras, proto);
  if (!value.name.empty()) proto.set_name(value.name);
  if (value.type != DataType::undefined) {
    proto.mutable_type()->mutable_tensor_type()->set_elem_type(static_cast<std::int32_t>(value.type));
  }
  if (!value.shape) return;
  auto& shape = *proto.mutable_type()->mutable_tensor_type()->mutable_shape();
  for (const Dimension& dimension : *value.shape) {
    auto& written = *shape.add_dim();
    restore(dimension.extras, written);
    if (dimension.is_fixed()) {
      written.set_dim_value(dimension.size);
    } else if (!dimension.name.empty()) {
      written.set_dim_param(dimension.name);
    }
  }
}

void write_initializer(const Initializer& initializer, onnx::TensorProto& proto, const Placer& place) {
  write_tensor(initializer.value, proto, place);
  proto.set_name(initializer.name);
}

void write_attribute(const Attribute& attribute, onnx::AttributeProto& proto, const Placer& place) {
  restore(attribute.extras, proto);
  if (!attribute.name.empty()) proto.set_name(attribute.name);
  std::visit(ValueWriter{&proto, &place}, attribute.value);
  if (attribute.graphs.size() == 1 && proto.type() != onnx::AttributeProto::GRAPHS) {
    proto.set_type(onnx::AttributeProto::GRAPH);
    write_graph(attribute.graphs.front(), *proto.mutable_g(), place);
    return;
  }
  for (const Graph& body : attribute.graphs) {
    proto.set_type(onnx::AttributeProto::GRAPHS);
    write_graph(body, *proto.add_graphs(), place);
  }
}

void write_node(const Node& node, onnx::NodeProto& proto, const Placer& place) {
  restore(node.extras, proto);
  if (!node.op_type.empty()) proto.set_op_type(node.op_type);
  if (!node.domain.empty()) proto.set_domain(node.domain);
  if (!node.name.empty()) proto.set_name(node.name);
  proto.mutable_input()->Add(node.inputs.begin(), node.inputs.end());
  proto.mutable_output()->Add(node.outputs.begin(), node.outputs.end());
  for (const Attribute& attribute : node.attributes) write_attribute(attribute, *proto.add_attribute(), place);
}

void write_graph(const Graph& graph, onnx::GraphProto& proto, const Placer& place) {
  write_all_but_initializers(graph, proto, place);
  for (const Initializer& initializer : graph.initializers) {
    write_initializer(initializer, *proto.add_initializer(), place);
  }
}

void write_function(const Function& function, onnx::FunctionProto& proto, const Placer& place) {
  restore(function.extras, proto);
  if (!function.domain.empty()) proto.set_domain(function.domain);
  if (!function.name.empty()) proto.set_name(function.name);
  for (const Node& node : function.nodes) write_node(node, *proto.add_node(), place);
  write_opsets(function.opsets, *proto.mutable_opset_import());
}

void write_model(const Model& model, onnx::ModelProto& proto, const Placer& place) {
  restore(model.extras, proto);
  if (model.ir_version != 0) proto.set_ir_version(model.ir_version);
  if (!model.producer_name.empty()) proto.set_producer_name(model.producer_name);
  write_opsets(model.opsets, *proto.mutable_opset_import());
  for (const auto& [key, value] : model.metadata) {
    auto& entry = *proto.add_metadata_props();
    entry.set_key(key);
    entry.set_value(value);
  }
  write_all_but_initializers(model.graph, *proto.mutable_graph(), place);
  for (const Function& function : model.functions) write_function(function, *proto.add_functions(), place);
}

}  // namespace opgraft::graph
