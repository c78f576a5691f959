#include "verify/precision.hpp"

#include <algorithm>

#include "graph/names.hpp"

namespace opgraft::verify {

std::string name_of(Precision precision) {
  if (precision == Precision::float32) return "float32";
  if (precision == Precision::float16) return "float16";
  return precision == Precision::int8 ? "int8" : "bfloat16";
}

Precision precision_of(Model model, const BuildOptions& options) {
  Precision coarsest = options.fp16 ? Precision::float16 : Precision::float32;
  const auto allow = [&](bool is_used, Precision precision) {
    if (is_used) coarsest = std::max(coarsest, precision);
  };
  const auto allow_type = [&](DataType type) {
    allow(type == DataType::float16, Precision::float16);
    allow(type == DataType::bfloat16, Precision::bfloat16);
  };
  allow(!options.int8_ranges.empty(), Precision::int8);
  graph::for_each_graph(model.graph, [&](const Graph& graph) {
    for (const auto* list : {&graph.inputs, &graph.outputs, &graph.values}) {
      for (const ValueInfo& value : *list) allow_type(value.type);
    }
    for (const Initializer& initializer : graph.initializers) allow_type(initializer.value.type());
    for (const Node& node : graph.nodes) {
      if (node.is("Cast")) allow_type(static_cast<DataType>(node.get<std::int64_t>("to").value_or(0)));
      allow(node.is("QuantizeLinear") || node.is("QLinearConv") || node.is("QLinearMatMul"), Precision::int8);
    }
  });
  return coarsest;
}

double relative_slack(Precision precision) {
  if (precision == Precision::float32) return 0x1p-10;
  if (precision == Precision::float16) return 0x1p-8;
  return precision == Precision::int8 ? 0x1p-7 : 0x1p-5;
}

}  // namespace opgraft::verify
