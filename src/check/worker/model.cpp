#include "check/worker/model.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <optional>

#include "graph/onnx/schemas.hpp"
#include "graph/plugin_nodes.hpp"
#include "kit/op/shape_input.hpp"
#include "opgraft/graph.hpp"

namespace opgraft::check {
namespace {

constexpr std::string_view shape_input_attribute = "tensorrt_plugin_shape_input_indices";

struct Scope {
  GraphIndex graph;
  const Scope* outer;

  const GraphIndex& defining(const std::string& value) const {
    return outer == nullptr || graph.defines(value) ? graph : outer->defining(value);
  }
};

std::optional<ExampleValue> field_value(const AttributeValue& value) {
  const auto narrow = [](const Ints& values) { return std::vector<std::int32_t>(values.begin(), values.end()); };
  if (const auto* integer = std::get_if<std::int64_t>(&value)) return narrow({*integer});
  if (const auto* integers = std::get_if<Ints>(&value)) return narrow(*integers);
  if (const auto* real = std::get_if<float>(&value)) return Floats{*real};
  if (const auto* reals = std::get_if<Floats>(&value)) return *reals;
  if (const auto* text = std::get_if<std::string>(&value)) return *text;
  if (const auto* texts = std::get_if<Strings>(&value)) {
    return fmt::format("{}", fmt::join(*texts, std::string_view("\0", 1)));
  }
  const auto* tensor = std::get_if<Constant>(&value);
  if (tensor == nullptr) return std::nullopt;
  const bool real = to_string(tensor->type()).find("float") != std::string::npos;
  return real ? ExampleValue(tensor->floats()) : ExampleValue(narrow(tensor->ints()));
}

// Extents that inference could not relate get the same name, which suits a plugin that needs them equal.
Extent extent_of(const Dimension& dimension, std::size_t axis) {
  if (dimension.is_fixed()) return dimension.size;
  if (!dimension.name.empty() && !dimension.name.starts_with("unk__")) return dimension.name;
  return axis == 0 ? "batch" : "extent";
}

Example example_of(const Node& node, const Scope& scope, const PluginDescription& plugin) {
  Example example;
  for (const Attribute& attribute : node.attributes) {
    if (attribute.name == "plugin_version" || attribute.name == "plugin_namespace") continue;
    if (auto value = field_value(attribute.value)) example.attributes[attribute.name] = std::move(*value);
  }
  Ints shape_inputs = node.get<Ints>(shape_input_attribute).value_or(Ints());
  if (const auto tensor = node.get<Constant>(shape_input_attribute)) shape_inputs = tensor->ints();
  shape_inputs.insert(shape_inputs.end(), plugin.shape_inputs.begin(), plugin.shape_inputs.end());
  Strings names = node.inputs;
  while (!names.empty() && names.back().empty()) names.pop_back();
  for (std::int64_t position = 0; position < std::ssize(names); ++position) {
    const std::string& name = names[position];
    const GraphIndex& graph = scope.defining(name);
    const bool is_shape = std::ranges::count(shape_inputs, position) != 0;
    // A plugin that is given other inputs than its node's would be blamed for that.
    const bool is_carried = is_shape && op::is_carrier(graph.info(name).dims());
    if (name.empty() || (is_shape && !is_carried && graph.constant(name) == nullptr))
      return {.attributes = example.attributes};
    ExampleInput input;
    if (is_carried) {
      const Dimensions carrier = graph.info(name).shape.value();
      for (std::size_t axis = 1; axis < carrier.size(); ++axis) input.extents.push_back(extent_of(carrier[axis], axis));
    } else if (is_shape) {
      for (const std::int64_t value : graph.constant(name)->ints()) input.extents.emplace_back(value);
    } else if (const Constant* constant = graph.constant(name)) {
      const Tensor tensor = constant->tensor();
      input = {.type = tensor.type(), .extents = {tensor.dims().begin(), tensor.dims().end()}};
      input.constant.assign(reinterpret_cast<const char*>(tensor.bytes().data()), tensor.bytes().size());
    } else {
      const ValueInfo& info = graph.info(name);
      if (!info.shape) return {.attributes = example.attributes};
      input.type = info.type;
      for (const Dimension& dimension : *info.shape)
        input.extents.push_back(extent_of(dimension, input.extents.size()));
    }
    example.add_input(std::move(input), is_shape);
  }
  return example;
}

// The namespace is left out: it tells copies of a plugin apart, and `opgraft build` rewrites it.
bool serves(const PluginDescription& plugin, const Node& node) {
  if (node.is(node.op_type) && graph::is_standard_operator(node.op_type)) return false;
  const std::string version = node.get<std::string>("plugin_version").value_or("1");
  const auto matches = [&](const Identity& identity) {
    return identity.name == node.op_type && identity.version == version;
  };
  return matches(plugin.identity) || std::ranges::any_of(plugin.aliases, matches);
}

void add_nodes(const Graph& graph, const Scope* outer, std::vector<PluginDescription>& plugins) {
  const Scope scope{GraphIndex(graph), outer};
  for (const Node& node : graph.nodes) {
    const auto plugin = std::ranges::find_if(plugins, [&](const auto& candidate) { return serves(candidate, node); });
    if (plugin != plugins.end()) plugin->nodes.push_back(example_of(node, scope, *plugin));
    for (const Attribute& attribute : node.attributes) {
      for (const Graph& body : attribute.graphs) add_nodes(body, &scope, plugins);
    }
  }
}

}  // namespace

void add_model_nodes(const Task& task, bool has_operators, std::vector<PluginDescription>& plugins) {
  Model model = Model::load(task.model);
  if (has_operators) graph::require_plugin_nodes_as_declared(model, {task.library});
  infer_shapes(model, has_operators ? PluginPaths{task.library} : PluginPaths());
  add_nodes(model.graph, nullptr, plugins);
}

}  // namespace opgraft::check
