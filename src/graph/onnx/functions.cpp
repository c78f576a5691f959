#include "graph/onnx/functions.hpp"

#include <onnx/defs/schema.h>
#include <onnx/inliner/inliner.h>

#include <climits>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "graph/names.hpp"
#include "graph/onnx/proto.hpp"
#include "graph/onnx/tools.hpp"

namespace opgraft::graph {
namespace {

constexpr std::string_view body_domain = "opgraft.body";

/// The node's own version where that has a body, since a later one may compute something else.
const onnx::OpSchema* schema_with_body(const Node& node, std::int64_t opset) {
  for (const int version : {static_cast<int>(opset), INT_MAX}) {
    const onnx::OpSchema* schema = onnx::OpSchemaRegistry::Schema(node.op_type, version);
    if (schema != nullptr && (schema->HasFunction() || schema->HasContextDependentFunction())) return schema;
  }
  return nullptr;
}

std::optional<onnx::FunctionProto> definition(const onnx::OpSchema& schema, const onnx::NodeProto& call,
                                              InputFacts inputs) {
  if (!schema.HasContextDependentFunction()) {
    const onnx::FunctionProto* fixed = schema.GetFunction();
    return fixed != nullptr ? std::optional(*fixed) : std::nullopt;
  }
  std::vector<onnx::TypeProto> types;
  for (const Fact* input : inputs) {
    onnx::ValueInfoProto value;
    if (input != nullptr) write_value(input->info, value);
    types.push_back(value.type());
  }
  onnx::FunctionProto function;
  if (!schema.BuildContextDependentFunction(onnx::FunctionBodyBuildContextImpl(call, types), function)) return {};
  return function;
}

}  // namespace

void inline_functions(Model& model) {
  if (model.functions.empty()) return;
  // The inliner skips a function that imports another version of a custom domain than the model does.
  for (const Function& function : model.functions) {
    for (const Opset& opset : function.opsets) {
      if (model.opset(opset.domain) == 0) model.set_opset(opset.domain, opset.version);
    }
  }
  for (Function& function : model.functions) {
    for (Opset& opset : function.opsets) {
      if (!same_domain(opset.domain, "")) opset.version = model.opset(opset.domain);
    }
  }
  try {
    model = through_onnx(model, [](onnx::ModelProto& proto) { onnx::inliner::InlineLocalFunctions(proto, true); });
  } catch (const std::exception& error) {
    fail("cannot inline the model's functions: {}", one_line(error.what()));
  }
  if (!model.functions.empty()) fail("cannot inline the function '{}'", printable(model.functions.front().name));
}

bool has_function_body(const Node& node, std::int64_t opset) { return schema_with_body(node, opset) != nullptr; }

std::optional<FunctionBody> function_body(const Node& node, std::int64_t opset, InputFacts inputs) {
  const onnx::OpSchema& schema = *schema_with_body(node, opset);
  onnx::ModelProto proto;
  onnx::GraphProto& graph = *proto.mutable_graph();
  onnx::NodeProto& call = *graph.add_node();
  write_node(node, call, {});
  // Short names of our own: the node may read one tensor twice, and its names may be the body's.
  for (int i = 0; i < call.input_size(); ++i) {
    if (!call.input(i).empty()) graph.add_input()->set_name(*call.mutable_input(i) = fmt::format("in.{}", i));
  }
  for (int i = 0; i < call.output_size(); ++i) {
    if (!call.output(i).empty()) graph.add_output()->set_name(*call.mutable_output(i) = fmt::format("out.{}", i));
  }
  std::optional<onnx::FunctionProto> function = definition(schema, call, inputs);
  if (!function) return {};
  for (const auto& [name, attribute] : schema.attributes()) {
    if (node.find(name) == nullptr && attribute.default_value.has_type())
      *call.add_attribute() = attribute.default_value;
  }
  call.set_domain(std::string(body_domain));
  function->set_domain(std::string(body_domain));
  *proto.mutable_opset_import() = function->opset_import();
  *proto.add_functions() = std::move(*function);
  onnx::inliner::InlineLocalFunctions(proto);
  Model inlined = read_model(proto, {});
  return FunctionBody{std::move(inlined.graph), inlined.opset()};
}

}  // namespace opgraft::graph
