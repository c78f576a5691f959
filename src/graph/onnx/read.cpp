// Messages to structs. Each function moves out the fields that the struct spells out and keeps the rest as `extras`.
// A field that is present but empty stays behind, so that it is written back as present.
#include <algorithm>
#include <map>

#include "base/fail.hpp"
#include "graph/onnx/proto.hpp"
#include "opgraft/limits.hpp"

// NOLINTNEXTLINE(*-macro-usage): protobuf's accessors differ only in the field's name
#define OPGRAFT_TAKE(proto, field, target)            \
  if (!(proto).field().empty()) {                     \
    (target) = std::move(*(proto).mutable_##field()); \
    (proto).clear_##field();                          \
  }

namespace opgraft::graph {
namespace {

using google::protobuf::RepeatedPtrField;

Strings take_strings(RepeatedPtrField<std::string>& field) {
  Strings strings(std::make_move_iterator(field.begin()), std::make_move_iterator(field.end()));
  field.Clear();
  return strings;
}

/// Converts each message of a repeated field, and frees them.
template <class Target, class Proto, class Read>
void take_all(RepeatedPtrField<Proto>& field, Target& target, const Read& read) {
  for (Proto& proto : field) target.push_back(read(proto));
  RepeatedPtrField<Proto>().Swap(&field);
}

Dimension read_dimension(onnx::TensorShapeProto::Dimension& proto) {
  Dimension dimension;
  OPGRAFT_TAKE(proto, dim_param, dimension.name)
  if (proto.has_dim_value() && proto.dim_value() >= 0) {
    dimension.size = proto.dim_value();
    proto.clear_dim_value();
  }
  dimension.extras = proto.SerializeAsString();
  return dimension;
}

Opset read_opset(onnx::OperatorSetIdProto& proto) {
  Opset opset;
  OPGRAFT_TAKE(proto, domain, opset.domain)
  opset.version = proto.version();
  proto.clear_version();
  opset.extras = proto.SerializeAsString();
  return opset;
}

class Reader {
 public:
  explicit Reader(const Resolver& resolve) : resolve_(&resolve) {}

  Graph graph(onnx::GraphProto& proto) {
    if (depth_++ > limits::graph_nesting) fail("subgraphs are nested more than {} deep", limits::graph_nesting);
    Graph graph;
    OPGRAFT_TAKE(proto, name, graph.name)
    take_all(*proto.mutable_input(), graph.inputs, read_value);
    take_all(*proto.mutable_output(), graph.outputs, read_value);
    take_all(*proto.mutable_value_info(), graph.values, read_value);
    take_all(*proto.mutable_node(), graph.nodes, [&](auto& each) { return node(each); });
    take_all(*proto.mutable_initializer(), graph.initializers,
             [&](auto& each) { return Initializer{each.name(), read_tensor(each, *resolve_)}; });
    take_all(*proto.mutable_sparse_initializer(), graph.sparse_initializers, [&](auto& each) { return sparse(each); });
    graph.extras = proto.SerializeAsString();
    --depth_;
    return graph;
  }

  Function function(onnx::FunctionProto& proto) {
    Function function;
    OPGRAFT_TAKE(proto, domain, function.domain)
    OPGRAFT_TAKE(proto, name, function.name)
    take_all(*proto.mutable_node(), function.nodes, [&](auto& each) { return node(each); });
    take_all(*proto.mutable_opset_import(), function.opsets, read_opset);
    for (auto& default_value : *proto.mutable_attribute_proto()) {
      const Attribute read = attribute(default_value);
      write_attribute(read, default_value, {});
    }
    function.extras = proto.SerializeAsString();
    return function;
  }

  Attribute attribute(onnx::AttributeProto& proto) {
    Attribute attribute;
    OPGRAFT_TAKE(proto, name, attribute.name)
    if (proto.ref_attr_name().empty()) attribute.value = take_value(proto);
    if (!std::holds_alternative<std::monostate>(attribute.value)) proto.clear_type();
    if (proto.type() == onnx::AttributeProto::GRAPHS) {
      take_all(*proto.mutable_graphs(), attribute.graphs, [&](auto& each) { return graph(each); });
    } else if (proto.has_g()) {
      attribute.graphs.push_back(graph(*proto.mutable_g()));
      proto.clear_g();
    }
    if (proto.has_t()) embed(*proto.mutable_t());
    if (proto.has_sparse_tensor()) embed(*proto.mutable_sparse_tensor());
    for (auto& each : *proto.mutable_tensors()) embed(each);
    for (auto& each : *proto.mutable_sparse_tensors()) embed(each);
    for (auto& each : *proto.mutable_graphs()) embed(each);
    attribute.extras = proto.SerializeAsString();
    return attribute;
  }

  // What stays in `extras` takes its external data in, because nothing would copy that to another folder.
  void embed(onnx::GraphProto& proto) {
    const Graph read = graph(proto);
    write_graph(read, proto, {});
  }

 private:
  void embed(onnx::TensorProto& proto) const {
    if (proto.data_location() != onnx::TensorProto::EXTERNAL) return;
    const Constant read = read_tensor(proto, *resolve_);
    write_tensor(read, proto);
  }

  void embed(onnx::SparseTensorProto& proto) const {
    if (proto.has_values()) embed(*proto.mutable_values());
    if (proto.has_indices()) embed(*proto.mutable_indices());
  }

  SparseInitializer sparse(onnx::SparseTensorProto& proto) const {
    SparseInitializer initializer{proto.values().name(),
                                  {proto.dims().begin(), proto.dims().end()},
                                  read_tensor(*proto.mutable_values(), *resolve_),
                                  {}};
    proto.clear_dims();
    proto.clear_values();
    embed(proto);
    initializer.extras = proto.SerializeAsString();
    return initializer;
  }

  Node node(onnx::NodeProto& proto) {
    Node node;
    OPGRAFT_TAKE(proto, op_type, node.op_type)
    OPGRAFT_TAKE(proto, domain, node.domain)
    OPGRAFT_TAKE(proto, name, node.name)
    node.inputs = take_strings(*proto.mutable_input());
    node.outputs = take_strings(*proto.mutable_output());
    take_all(*proto.mutable_attribute(), node.attributes, [&](auto& each) { return attribute(each); });
    node.extras = proto.SerializeAsString();
    return node;
  }

  AttributeValue take_value(onnx::AttributeProto& proto) const {
    AttributeValue value;
    switch (proto.type()) {
      case onnx::AttributeProto::INT:
        value = proto.i();
        proto.clear_i();
        break;
      case onnx::AttributeProto::FLOAT:
        value = proto.f();
        proto.clear_f();
        break;
      case onnx::AttributeProto::STRING:
        value = proto.s();
        proto.clear_s();
        break;
      case onnx::AttributeProto::INTS:
        value = Ints(proto.ints().begin(), proto.ints().end());
        proto.clear_ints();
        break;
      case onnx::AttributeProto::FLOATS:
        value = Floats(proto.floats().begin(), proto.floats().end());
        proto.clear_floats();
        break;
      case onnx::AttributeProto::STRINGS: value = take_strings(*proto.mutable_strings()); break;
      case onnx::AttributeProto::TENSOR:
        if (proto.has_t()) value = read_tensor(*proto.mutable_t(), *resolve_);
        proto.clear_t();
        break;
      default: break;
    }
    return value;
  }

  const Resolver* resolve_;
  std::int64_t depth_ = 0;
};

/// ONNX's inference and ONNX Runtime expand every call, recursively and without a limit.
class CallLimits {
 public:
  explicit CallLimits(const Model& model) {
    for (const Function& function : model.functions) functions_[{function.domain, function.name}] = &function;
    if (!functions_.empty()) measure(model.graph.nodes, 0);
  }

 private:
  struct Cost {
    std::int64_t calls = 0;
    std::int64_t depth = 0;
  };

  Cost measure(const std::deque<Node>& nodes, std::int64_t level) {
    Cost total;
    const auto add = [&](const Cost& cost) {
      total = {total.calls + cost.calls, std::max(total.depth, cost.depth)};
      if (total.calls > limits::function_calls)
        fail("its functions expand to more than {} calls", limits::function_calls);
    };
    for (const Node& node : nodes) {
      for (const Attribute& attribute : node.attributes) {
        for (const Graph& body : attribute.graphs) add(measure(body.nodes, level));
      }
      const auto called = functions_.find({node.domain, node.op_type});
      if (called != functions_.end()) add(call(*called->second, level));
    }
    return total;
  }

  Cost call(const Function& function, std::int64_t level) {
    if (level < limits::graph_nesting && !known_.contains(&function)) {
      const Cost body = measure(function.nodes, level + 1);
      known_[&function] = {body.calls + 1, body.depth + 1};
    }
    if (level >= limits::graph_nesting || level + known_.at(&function).depth > limits::graph_nesting) {
      fail("its functions call each other more than {} deep", limits::graph_nesting);
    }
    return known_.at(&function);
  }

  std::map<std::pair<std::string, std::string>, const Function*> functions_;
  std::map<const Function*, Cost> known_;
};

}  // namespace

ValueInfo read_value(onnx::ValueInfoProto& proto) {
  ValueInfo value;
  OPGRAFT_TAKE(proto, name, value.name)
  if (proto.type().has_tensor_type()) {
    auto& tensor = *proto.mutable_type()->mutable_tensor_type();
    value.type = static_cast<DataType>(tensor.elem_type());
    if (value.type != DataType::undefined) tensor.clear_elem_type();
    if (tensor.has_shape()) {
      take_all(*tensor.mutable_shape()->mutable_dim(), value.shape.emplace(), read_dimension);
      if (tensor.shape().ByteSizeLong() == 0) tensor.clear_shape();
    }
    if (value.type != DataType::undefined && tensor.ByteSizeLong() == 0) proto.mutable_type()->clear_tensor_type();
    if (proto.type().ByteSizeLong() == 0) proto.clear_type();
  }
  value.extras = proto.SerializeAsString();
  return value;
}

Attribute read_attribute(onnx::AttributeProto& proto) {
  const Resolver none;
  return Reader(none).attribute(proto);
}

Model read_model(onnx::ModelProto& proto, const Resolver& resolve) {
  Reader reader(resolve);
  Model model;
  model.ir_version = proto.ir_version();
  if (model.ir_version != 0) proto.clear_ir_version();
  OPGRAFT_TAKE(proto, producer_name, model.producer_name)
  take_all(*proto.mutable_opset_import(), model.opsets, read_opset);
  take_all(*proto.mutable_metadata_props(), model.metadata,
           [](const auto& entry) { return std::pair(entry.key(), entry.value()); });
  model.graph = reader.graph(*proto.mutable_graph());
  proto.clear_graph();
  take_all(*proto.mutable_functions(), model.functions, [&](auto& each) { return reader.function(each); });
  for (auto& training : *proto.mutable_training_info()) {
    if (training.has_initialization()) reader.embed(*training.mutable_initialization());
    if (training.has_algorithm()) reader.embed(*training.mutable_algorithm());
  }
  model.extras = proto.SerializeAsString();
  const CallLimits within_limits(model);
  return model;
}

}  // namespace opgraft::graph
