#include "graph/onnx/schemas.hpp"

#include <onnx/defs/schema.h>
#include <onnx/shape_inference/implementation.h>

#include <algorithm>
#include <climits>
#include <deque>
#include <list>

#include "base/fail.hpp"
#include "graph/names.hpp"
#include "graph/onnx/proto.hpp"

namespace opgraft::graph {
namespace {

onnx::TypeProto type_of(const ValueInfo& info) {
  onnx::ValueInfoProto proto;
  write_value(info, proto);
  return std::move(*proto.mutable_type());
}

ValueInfo info_of(const onnx::TypeProto* type) {
  if (type == nullptr || type->value_case() == onnx::TypeProto::VALUE_NOT_SET) return {};
  onnx::ValueInfoProto proto;
  *proto.mutable_type() = *type;
  ValueInfo info = read_value(proto);
  if (type->has_tensor_type()) info.extras.clear();
  return info;
}

class BodyInferencer : public onnx::GraphInferencer {
 public:
  BodyInferencer(const Graph& body, const BodyRule& rule) : body_(&body), rule_(&rule) {}

  std::vector<const onnx::TypeProto*> doInferencing(const std::vector<const onnx::TypeProto*>& types,
                                                    const std::vector<const onnx::TensorProto*>& /*data*/) override {
    std::vector<ValueInfo> inputs;
    for (const onnx::TypeProto* type : types) inputs.push_back(info_of(type));
    std::vector<const onnx::TypeProto*> outputs;
    for (const ValueInfo& output : (*rule_)(*body_, inputs)) outputs.push_back(&outputs_.emplace_back(type_of(output)));
    return outputs;
  }

 private:
  const Graph* body_;
  const BodyRule* rule_;
  std::list<onnx::TypeProto> outputs_;
};

/// One node as ONNX's inference functions want to see it. Values are converted only when they are asked for.
class NodeContext : public onnx::InferenceContext {
 public:
  NodeContext(const Node& node, const onnx::NodeProto& proto, InputFacts inputs, const BodyRule& infer_body)
      : node_(&node), proto_(&proto), inputs_(inputs), infer_body_(&infer_body), output_types_(node.outputs.size()) {
    for (const Fact* input : inputs)
      input_types_.push_back(input != nullptr ? type_of(input->info) : onnx::TypeProto());
  }

  const onnx::AttributeProto* getAttribute(const std::string& name) const override {
    const auto found = std::ranges::find(proto_->attribute(), name, &onnx::AttributeProto::name);
    return found != proto_->attribute().end() ? &*found : nullptr;
  }
  std::size_t getNumInputs() const override { return inputs_.size(); }
  std::size_t getNumOutputs() const override { return output_types_.size(); }
  onnx::TypeProto* getOutputType(std::size_t index) override { return &output_types_.at(index); }
  const onnx::SparseTensorProto* getInputSparseData(std::size_t /*index*/) const override { return nullptr; }

  const onnx::TypeProto* getInputType(std::size_t index) const override {
    return input(index) != nullptr ? &input_types_[index] : nullptr;
  }

  const onnx::TensorProto* getInputData(std::size_t index) const override {
    const Fact* fact = input(index);
    if (fact == nullptr || !fact->constant) return nullptr;
    write_tensor(*fact->constant, data_.emplace_back());
    return &data_.back();
  }

  const onnx::TensorShapeProto* getSymbolicInput(std::size_t index) const override {
    const Fact* fact = input(index);
    if (fact == nullptr || fact->info.type != DataType::int64) return nullptr;
    // A shape of which only the length is known still gives a rank.
    const std::optional<Elements> elements = elements_of(fact);
    if (!elements) return nullptr;
    auto& shape = shapes_.emplace_back();
    for (const Element& element : *elements) {
      auto& dimension = *shape.add_dim();
      if (element.number) dimension.set_dim_value(static_cast<std::int64_t>(*element.number));
      if (!element.symbol.empty()) dimension.set_dim_param(element.symbol);
    }
    return &shape;
  }

  onnx::GraphInferencer* getGraphAttributeInferencer(const std::string& name) override {
    const Attribute* attribute = node_->find(name);
    if (attribute == nullptr || attribute->graphs.empty()) fail("its attribute '{}' holds no graph", name);
    return &bodies_.emplace_back(attribute->graphs.front(), *infer_body_);
  }

 private:
  const Fact* input(std::size_t index) const {
    if (index >= inputs_.size()) fail("it has no input {}", index);
    return inputs_[index];
  }

  const Node* node_;
  const onnx::NodeProto* proto_;
  InputFacts inputs_;
  const BodyRule* infer_body_;
  std::vector<onnx::TypeProto> input_types_;
  std::vector<onnx::TypeProto> output_types_;
  mutable std::list<onnx::TensorProto> data_;
  mutable std::list<onnx::TensorShapeProto> shapes_;
  std::list<BodyInferencer> bodies_;
};

/// The key under which ONNX looks a function up.
std::string function_key(const std::string& domain, const std::string& name, const std::string& overload) {
  return domain + ":" + name + (overload.empty() ? "" : ":" + overload);
}

}  // namespace

struct Schemas::Tables {
  const onnx::OpSchema* schema(const Node& node) const {
    const std::string domain = same_domain(node.domain, "") ? "" : node.domain;
    const auto version = versions.find(domain);
    return version != versions.end() ? onnx::OpSchemaRegistry::Schema(node.op_type, version->second, domain) : nullptr;
  }

  const onnx::FunctionProto* function(const Node& node) const {
    if (functions.empty()) return nullptr;
    onnx::NodeProto extras;
    restore(node.extras, extras);
    const auto found = functions_by_key.find(function_key(node.domain, node.op_type, extras.overload()));
    return found != functions_by_key.end() ? found->second : nullptr;
  }

  void infer_call(const onnx::FunctionProto& callee, NodeContext& context) const {
    onnx::shape_inference::InferShapeForFunctionNode(callee, onnx::OpSchemaRegistry::Instance(), context,
                                                     onnx::ShapeInferenceOptions(), functions_by_key);
  }

  std::unordered_map<std::string, int> versions;
  std::deque<onnx::FunctionProto> functions;
  onnx::shape_inference::ModelLocalFunctionsMap functions_by_key;
};

bool is_standard_operator(const std::string& op_type) { return onnx::OpSchemaRegistry::Schema(op_type) != nullptr; }

std::int64_t newest_known_opset() {
  return onnx::OpSchemaRegistry::DomainToVersionRange::Instance().Map().at(onnx::ONNX_DOMAIN).second;
}

Schemas::Schemas(const Model& model) {
  auto tables = std::make_shared<Tables>();
  for (const Opset& opset : model.opsets) {
    const auto version = static_cast<int>(std::clamp<std::int64_t>(opset.version, 0, INT_MAX));
    tables->versions[same_domain(opset.domain, "") ? "" : opset.domain] = version;
  }
  for (const Function& function : model.functions) {
    auto& proto = tables->functions.emplace_back();
    write_function(function, proto, detach_weights);
    tables->functions_by_key[function_key(proto.domain(), proto.name(), proto.overload())] = &proto;
  }
  tables_ = std::move(tables);
}

bool Schemas::has_standard(const Node& node) const { return tables_->schema(node) != nullptr; }
bool Schemas::has_function(const Node& node) const { return tables_->function(node) != nullptr; }

std::vector<ValueInfo> Schemas::infer(const Node& node, InputFacts inputs, const BodyRule& infer_body) const {
  onnx::NodeProto proto;
  write_node(node, proto, detach_weights);
  NodeContext context(node, proto, inputs, infer_body);
  if (const onnx::OpSchema* schema = tables_->schema(node)) {
    schema->Verify(proto);  // inference functions trust the node to be well formed
    if (schema->has_type_and_shape_inference_function()) {
      schema->GetTypeAndShapeInferenceFunction()(context);
    } else if (schema->HasFunction()) {
      tables_->infer_call(*schema->GetFunction(), context);
    }
    schema->CheckInputOutputType(context);
  } else if (const onnx::FunctionProto* callee = tables_->function(node)) {
    tables_->infer_call(*callee, context);
  }
  std::vector<ValueInfo> outputs;
  for (std::size_t i = 0; i < node.outputs.size(); ++i) outputs.push_back(info_of(context.getOutputType(i)));
  return outputs;
}

bool Schemas::takes_half(const Node& node, std::size_t input) const {
  static const onnx::DataType half = onnx::Utils::DataTypeUtils::ToType("tensor(float16)");
  const onnx::OpSchema* schema = tables_->schema(node);
  if (schema == nullptr || schema->inputs().empty()) return false;
  return schema->inputs()[std::min(input, schema->inputs().size() - 1)].GetTypes().contains(half);
}

bool Schemas::declares(const Node& node, const std::string& attribute) const {
  const onnx::OpSchema* schema = tables_->schema(node);
  return schema != nullptr && schema->attributes().contains(attribute);
}

AttributeValue Schemas::default_value(const Node& node, const std::string& attribute) const {
  const onnx::OpSchema* schema = tables_->schema(node);
  if (schema == nullptr || !schema->attributes().contains(attribute)) return {};
  onnx::AttributeProto proto = schema->attributes().at(attribute).default_value;
  return read_attribute(proto).value;
}

}  // namespace opgraft::graph
