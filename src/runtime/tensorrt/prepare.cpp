#include "runtime/tensorrt/prepare.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "graph/metadata.hpp"
#include "graph/plugins.hpp"
#include "runtime/evaluator.hpp"
#include "runtime/tensorrt/label.hpp"
#include "runtime/tensorrt/precompute.hpp"
#include "tensorrt/abi/aliasing.hpp"
#include "tensorrt/abi/builder.hpp"

namespace opgraft::trt {
namespace {

bool holds(const Graph& graph, DataType type) {
  for (const auto* list : {&graph.inputs, &graph.outputs, &graph.values}) {
    if (std::ranges::count(*list, type, &ValueInfo::type) != 0) return true;
  }
  return std::ranges::any_of(graph.initializers, [&](const Initializer& each) { return each.value.type() == type; });
}

bool updates_in_place(const Graph& graph, const graph::Plugins& plugins) {
  return std::ranges::any_of(graph.nodes, [&](const Node& node) {
    for (const Attribute& attribute : node.attributes) {
      if (std::ranges::any_of(attribute.graphs, [&](const Graph& body) { return updates_in_place(body, plugins); }))
        return true;
    }
    const auto op = node.find("plugin_version") != nullptr ? plugins.find(node) : std::nullopt;
    return op && op->updated_input(0);
  });
}

/// A plan stores a plugin's attributes as they are, and some built-in operators have a `note` that they never read.
Node* find_note_taker(Graph& graph) {
  const graph::Plugins builtin({});
  for (Node& node : graph.nodes) {
    if (node.get<std::string>("plugin_namespace") != graph::own_domain) continue;
    if (const auto op = builtin.find(node); op && op->find_attribute("note") != nullptr) return &node;
  }
  return nullptr;
}

/// Returns the network's name. A label that is too long for it goes into a note, or else is packed.
std::string place_label(Model& lowered, const Label& label) {
  const auto fits = [](const std::string& name) {
    return name.size() + Label::independent_rows_mark.size() < max_name_bytes;
  };
  if (fits(label.text())) return label.text();
  if (Node* node = find_note_taker(lowered.graph)) {
    node->set("note", label.text());
    return Label{.tensorrt = label.tensorrt, .interface = {}}.text();
  }
  std::string packed = label.packed();
  if (!fits(packed)) {
    fail(
        "the model's class names take {} bytes even when compressed, and an engine without opgraft's NMS has room for "
        "{}: convert it with --nms fused, batched or efficient, and build without --stock-plugins",
        packed.size(), max_name_bytes);
  }
  return packed;
}

}  // namespace

PreparedModel prepare(const Model& model, const BuildOptions& options, Version tensorrt,
                      lowering::BuilderFacts builder) {
  if (!options.int8_ranges.empty() && !builder_flag::int8.exists(*known_major(tensorrt.major))) {
    fail("TensorRT {} takes int8 scales from QuantizeLinear nodes only", tensorrt.text());
  }
  builder.has_int8_ranges = !options.int8_ranges.empty();
  builder.evaluate = runtime::evaluate_on_cpu;
  lowering::Lowered lowered = lowering::lower_for(
      model, {tensorrt.text(), options.fp16, options.plugins, options.stock_plugins, options.fuse_attention}, builder);
  lowering::require_accepted(lowered.report);
  if (options.on_lowered) options.on_lowered(lowered.report);

  // A range is given by a tensor's name, which has to stay.
  if (!builder.has_int8_ranges) precompute_constants(lowered.model);

  const Label label{tensorrt.text(), graph::portable_interface(model)};
  const std::string network_name = place_label(lowered.model, label);
  const Graph& graph = lowered.model.graph;
  PreparedModel prepared{
      .network_name = network_name,
      .fp16 = options.fp16 || holds(graph, DataType::float16),
      .bf16 = holds(graph, DataType::bfloat16),
      .int8 = !options.int8_ranges.empty() || lowered.is_quantized,
      .aliases = tensorrt >= first_with_aliasing && updates_in_place(graph, graph::Plugins(options.plugins)),
      .float32_nodes = {lowered.float32_nodes.begin(), lowered.float32_nodes.end()}};
  prepared.model = std::move(lowered.model);
  return prepared;
}

}  // namespace opgraft::trt
