#include "vision/quantize/widen.hpp"

#include <algorithm>

#include "graph/names.hpp"

namespace opgraft::quantization {
namespace {

constexpr auto half_code = static_cast<std::int64_t>(DataType::float16);
constexpr auto single_code = static_cast<std::int64_t>(DataType::float32);

void widen(Constant& constant) {
  if (constant.type() == DataType::float16) constant = constant.tensor().cast(DataType::float32);
}

void widen_contents(Graph& graph) {
  graph.values.clear();
  for (auto* boundary : {&graph.inputs, &graph.outputs}) {
    for (ValueInfo& value : *boundary) value.type = value.type == DataType::float16 ? DataType::float32 : value.type;
  }
  for (Initializer& initializer : graph.initializers) widen(initializer.value);
  for (Node& node : graph.nodes) {
    if (node.is("Cast") && node.get<std::int64_t>("to") == half_code) node.set("to", single_code);
    if (!graph::same_domain(node.domain, "")) continue;
    for (Attribute& attribute : node.attributes) {
      if (auto* constant = std::get_if<Constant>(&attribute.value)) widen(*constant);
    }
  }
}

/// A cast between two nodes would keep TensorRT from fusing them.
void bypass_idle_casts(Graph& graph, const Strings& kept) {
  const GraphIndex index(graph);
  Renames sources;
  for (Node& node : graph.nodes) {
    graph::rename_reads(node, sources);
    if (node.is("Cast") && node.get<std::int64_t>("to") == single_code &&
        index.info(node.input(0)).type == DataType::float32 && std::ranges::count(kept, node.outputs[0]) == 0) {
      sources[node.outputs[0]] = node.input(0);
    }
  }
}

}  // namespace

void widen_to_float32(Model& model, const Strings& kept, const PluginPaths& plugins) {
  Graph& graph = model.graph;
  const std::vector<ValueInfo> inputs = graph.required_inputs();
  const std::vector<ValueInfo> outputs = graph.outputs;
  graph::for_each_graph(graph, widen_contents);

  GraphBuilder builder(model);
  const auto restore = [&](const ValueInfo& outer, bool is_input) {
    if (outer.type != DataType::float16) return;
    const std::string inner = builder.unique_name(outer.name + "_fp32");
    graph::rename_values(graph, {{outer.name, inner}});
    *std::ranges::find(is_input ? graph.inputs : graph.outputs, inner, &ValueInfo::name) = outer;
    builder.add(is_input ? Node("Cast", {outer.name}, {inner}, {{"to", single_code}})
                         : Node("Cast", {inner}, {outer.name}, {{"to", half_code}}));
  };
  for (const ValueInfo& input : inputs) restore(input, true);
  for (const ValueInfo& output : outputs) restore(output, false);
  tidy(model, plugins);
  bypass_idle_casts(graph, kept);
  tidy(model, plugins);
}

}  // namespace opgraft::quantization
