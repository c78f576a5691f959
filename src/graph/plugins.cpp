#include "graph/plugins.hpp"

#include "base/fail.hpp"
#include "graph/names.hpp"
#include "kit/op/attribute_names.hpp"
#include "kit/op/shape_input.hpp"
#include "opgraft/operator_library.hpp"

namespace opgraft::graph {
namespace {

/// The shape that the operator sees at an input: for a shape input, that of its carrier.
std::optional<Dimensions> shape_seen(const op::Operator& op, std::size_t position, const Fact& input) {
  if (op.input_role(position) != op::Role::shape) return input.info.shape;
  if (input.info.type != DataType::int64) {
    fail("{}: input '{}' decides a shape, so it must be int64, not {}", op.name(), op.inputs()[position].name,
         to_string(input.info.type));
  }
  if (op::is_carrier(input.info.dims())) return input.info.shape;
  const auto unknown = op::unknown_carrier(op, position, input.info.shape ? input.info.dims() : Dims{-1});
  if (!unknown) return std::nullopt;
  const Elements elements = elements_of(&input).value_or(Elements(unknown->size() - 1));
  Ints values;
  for (const Element& element : elements) values.push_back(static_cast<std::int64_t>(element.number.value_or(0)));
  const op::Shape extents = op::carrier_of(op, position, values);
  Dimensions carrier(extents.begin(), extents.end());
  for (std::size_t i = 0; i < elements.size(); ++i) {
    if (!elements[i].number) carrier[i + 1] = Dimension(elements[i].symbol);
  }
  return carrier;
}

std::vector<Dimensions> output_shapes(const op::Instance& instance, InputFacts facts) {
  std::vector<ValueInfo> inputs(facts.size());
  op::InputShapes shapes(facts.size());
  for (std::size_t i = 0; i < facts.size(); ++i) {
    if (facts[i] == nullptr) continue;
    inputs[i].shape = shape_seen(instance.op(), i, *facts[i]);
    if (!inputs[i].shape) return {};
    shapes[i] = inputs[i].dims();
  }
  return instance.shape_program(shapes).replay<Dimension>(
      [](std::int64_t extent) { return Dimension(extent); },
      [&](std::size_t input, std::size_t axis) { return inputs[input].shape->at(axis); },
      [](op::DimOperation operation, const Dimension& left, const Dimension& right) {
        const bool picks_one = operation == op::DimOperation::min || operation == op::DimOperation::max ||
                               operation == op::DimOperation::broadcast;
        return picks_one && left == right ? left : Dimension();
      });
}

}  // namespace

void mark_as_plugin(Node& node, const std::string& domain, std::string_view version) {
  node.domain = domain;
  node.set("plugin_namespace", domain);
  node.set("plugin_version", std::string(version));
}

// A library that the user named is loaded at once, so that a wrong path is an error whatever the model holds.
Plugins::Plugins(PluginPaths paths) : paths_(std::move(paths)) {
  if (!paths_.empty()) load();
}

void Plugins::load() const { index_.emplace(OperatorLibrary::builtin_and(paths_)); }

std::optional<op::Operator> Plugins::find(const Node& node, const std::optional<std::string>& domain) const {
  if (!index_) load();
  return index_->find(domain, node.op_type, node.get<std::string>("plugin_version"));
}

std::optional<op::Operator> Plugins::find(const Node& node) const {
  if (const auto found = find(node, node.domain)) return found;
  const auto space = node.get<std::string>("plugin_namespace");
  return space ? find(node, space) : std::nullopt;
}

std::optional<op::Operator> Plugins::find_by_name(const Node& node) const { return find(node, std::nullopt); }

std::optional<op::Value> plugin_value(const AttributeValue& value) {
  if (const auto* integer = std::get_if<std::int64_t>(&value)) return Ints{*integer};
  if (const auto* real = std::get_if<float>(&value)) return Floats{*real};
  if (const auto* text = std::get_if<std::string>(&value)) return Strings{*text};
  if (const auto* integers = std::get_if<Ints>(&value)) return *integers;
  if (const auto* reals = std::get_if<Floats>(&value)) return *reals;
  if (const auto* texts = std::get_if<Strings>(&value)) return *texts;
  const auto* tensor = std::get_if<Constant>(&value);
  if (tensor == nullptr || size_of(tensor->type()) == 0) return std::nullopt;
  return is_floating(tensor->type()) ? op::Value(tensor->floats()) : op::Value(tensor->ints());
}

op::Instance instantiate(const op::Operator& op, const Node& node, const op::WarningHandler& warn) {
  op::Attributes attributes;
  for (const Attribute& attribute : node.attributes) {
    op::require_declared(op, attribute.name);
    if (auto value = plugin_value(attribute.value)) attributes.emplace(attribute.name, std::move(*value));
  }
  op::Instance instance(op, attributes, warn);
  // A node that is still being made has no outputs yet.
  if (!node.outputs.empty() && node.outputs.size() != instance.output_count()) {
    fail("{} has {}, not {}", op.name(), count_of(instance.output_count(), "output"), node.outputs.size());
  }
  return instance;
}

std::vector<ValueInfo> infer_plugin(const op::Operator& op, const Node& node, InputFacts inputs) {
  const op::Instance instance = instantiate(op, node, [](const std::string& /*warning*/) {});
  std::vector<op::Type> input_types;
  for (const Fact* input : inputs) {
    if (input != nullptr && input->info.type == DataType::undefined) return {};
    input_types.push_back(input != nullptr ? static_cast<op::Type>(input->info.type) : op::Type::none);
  }
  const std::vector<op::Type> types = instance.output_types(input_types);
  const std::vector<Dimensions> shapes = output_shapes(instance, inputs);
  std::vector<ValueInfo> outputs(node.outputs.size());
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    outputs[i].type = static_cast<DataType>(types.at(i));
    if (i >= shapes.size()) continue;
    outputs[i].shape = shapes[i];
    if (op.output_role(i) == op::Role::counted) outputs[i].shape->at(0) = Dimension();
  }
  return outputs;
}

}  // namespace opgraft::graph
