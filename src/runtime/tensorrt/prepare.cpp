#include "runtime/tensorrt/prepare.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "runtime/tensorrt/label.hpp"
#include "runtime/tensorrt/precompute.hpp"
#include "tensorrt/abi/builder.hpp"

namespace opgraft::trt {
namespace {

bool holds(const Graph& graph, DataType type) {
  for (const auto* list : {&graph.inputs, &graph.outputs, &graph.values}) {
    if (std::ranges::count(*list, type, &ValueInfo::type) != 0) return true;
  }
  return std::ranges::any_of(graph.initializers, [&](const Initializer& each) { return each.value.type() == type; });
}

/// A label that is too long for a name goes into Detect's `note`, which the plan stores as it is.
std::string place_label(Model& model, Version tensorrt) {
  std::optional<DetectorInfo> info = detector_info(model);
  const auto label = [&] { return Label{tensorrt.text(), info ? info->to_json() : ""}.text(); };
  if (label().size() < max_name_bytes) return label();

  const auto is_detect = [](const Node& node) { return node.domain == "opgraft" && node.op_type == "Detect"; };
  const auto detect = std::find_if(model.graph.nodes.begin(), model.graph.nodes.end(), is_detect);
  if (detect != model.graph.nodes.end()) {
    detect->set("note", label());
  } else {
    warn("only an engine with the fused NMS has room for {} class names; this one numbers them", info->names.size());
  }
  info->names.clear();
  return label();
}

}  // namespace

PreparedModel prepare(const Model& model, const BuildOptions& options, Version tensorrt,
                      lowering::BuilderFacts builder) {
  if (!options.int8_ranges.empty() && !builder_flag::int8.exists(*known_major(tensorrt.major))) {
    fail("TensorRT {} takes int8 scales from QuantizeLinear nodes only", tensorrt.text());
  }
  builder.has_int8_ranges = !options.int8_ranges.empty();
  lowering::Lowered lowered =
      lowering::lower_for(model, {tensorrt.text(), options.fp16, options.plugins, options.stock_plugins}, builder);
  lowering::require_accepted(lowered.report);
  if (options.on_lowered) options.on_lowered(lowered.report);

  // A range is given by a tensor's name, which has to stay.
  if (!builder.has_int8_ranges) precompute_constants(lowered.model);

  const Graph& graph = lowered.model.graph;
  PreparedModel prepared{.network_name = place_label(lowered.model, tensorrt),
                         .fp16 = options.fp16 || holds(graph, DataType::float16),
                         .bf16 = holds(graph, DataType::bfloat16),
                         .int8 = !options.int8_ranges.empty() || lowered.is_quantized,
                         .float32_nodes = {lowered.float32_nodes.begin(), lowered.float32_nodes.end()}};
  prepared.model = std::move(lowered.model);
  return prepared;
}

}  // namespace opgraft::trt
