#include <algorithm>
#include <array>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "graph/edits/edit.hpp"
#include "graph/edits/nms_state.hpp"
#include "graph/edits/target.hpp"
#include "graph/names.hpp"
#include "graph/onnx/schemas.hpp"

namespace opgraft {
namespace {

using graph::describe;

constexpr auto stock_nms = std::to_array<std::string_view>(
    {"BatchedNMS_TRT", "BatchedNMSDynamic_TRT", "EfficientNMS_TRT", "EfficientNMS_ONNX_TRT", "NMSDynamic_TRT"});

constexpr auto removed_in_11 =
    std::to_array<std::string_view>({"NMS_TRT", "Clip_TRT", "CoordConvAC", "CropAndResize", "CustomGeluPluginDynamic",
                                     "LReLU_TRT", "Normalize_TRT", "Proposal", "ProposalDynamic", "SpecialSlice_TRT"});

/// Turns a TRT_PluginV2 node, which holds a serialized plugin, into a node with that plugin's name and attributes.
void unpack(Node& node) {
  const std::string plugin = node.get<std::string>("name").value_or("");
  auto state = graph::read_nms_state(plugin, node.get<std::string>("data").value_or(""));
  if (!state) fail("it holds the private state of the plugin '{}'", printable(plugin));
  node.op_type = state->op_type;
  node.attributes = std::move(state->attributes);
}

class Migration {
 public:
  Migration(Model& model, const PluginPaths& plugins, EditReport& report)
      : model_(&model), schemas_(model), plugins_(plugins), report_(&report) {}

  void visit(Node& node, std::vector<Opset>& opsets) {
    const bool is_standard = graph::same_domain(node.domain, "") && graph::is_standard_operator(node.op_type);
    if (is_standard || schemas_.has_standard(node) || schemas_.has_function(node) || is_current(node)) return;
    try {
      node = migrated(node);
      graph::import_domain(opsets, node.domain);
      graph::import_domain(model_->opsets, node.domain);
    } catch (const Error& error) {
      report_->warnings.push_back(fmt::format("could not map the {}: {}", describe(node), error.what()));
    }
  }

 private:
  bool is_current(const Node& node) const {
    const auto op = plugins_.find(node);
    return op && node.domain == op->domain() && node.get<std::string>("plugin_namespace") == op->domain() &&
           node.get<std::string>("plugin_version") == std::to_string(op->version());
  }

  op::Operator replacement(const Node& node) const {
    if (const auto op = plugins_.find(node)) return *op;
    // Exporters put these plugins in whatever domain they like, and TensorRT goes by name and namespace alone.
    const std::string space = node.get<std::string>("plugin_namespace").value_or("");
    if (const auto op = plugins_.find_by_name(node); op && space.empty()) return *op;
    if (std::ranges::count(removed_in_11, node.op_type) != 0) {
      fail("TensorRT 11 removed this plugin, and no loaded library has it");
    }
    fail("no loaded library has this operator");
  }

  Node migrated(const Node& original) {
    Node node = original;
    if (node.op_type == "TRT_PluginV2") unpack(node);
    const op::Operator op = replacement(node);
    const std::string version = node.get<std::string>("plugin_version").value_or(std::to_string(op.version()));
    if (version != std::to_string(op.version()))
      fail("it asks for version {}, not {}", printable(version), op.version());

    const graph::ResolvedTarget target({op.domain() + "::" + op.name(), {}, version}, *model_, plugins_);
    for (std::string& warning : target.apply(node)) report_->warnings.push_back(std::move(warning));
    report_->changes.push_back(fmt::format("pointed the {} at {}", describe(original), target.label()));
    return node;
  }

  Model* model_;
  graph::Schemas schemas_;
  graph::Plugins plugins_;
  EditReport* report_;
};

/// Hand-written declarations of a plugin's outputs are often wrong, since TensorRT ignores them.
void report_corrected_outputs(const std::vector<ValueInfo>& before, const Graph& graph, EditReport& report) {
  for (std::size_t i = 0; i < before.size(); ++i) {
    const ValueInfo& output = graph.outputs[i];
    if (!graph::contradict(before[i], output)) continue;
    report.changes.push_back(fmt::format("corrected the declaration of '{}' to {} {}", output.name,
                                         to_string(output.type), to_string(output.shape.value_or(Dimensions()))));
  }
}

}  // namespace

EditReport migrate(Model& model, const PluginPaths& plugins) {
  const std::vector<ValueInfo> declared = model.graph.outputs;
  EditReport result = graph::apply_edit(model, plugins, [&](Model& edited, EditReport& report) {
    Migration migration(edited, plugins, report);
    graph::for_each_node(edited, [&](Node& node, std::vector<Opset>& opsets) { migration.visit(node, opsets); });
  });
  report_corrected_outputs(declared, model.graph, result);
  return result;
}

std::size_t set_nms_provider(Model& model, NmsProvider provider) {
  std::size_t count = 0;
  graph::for_each_node(model, [&](Node& node, std::vector<Opset>& /*opsets*/) {
    // Ours is another plugin to TensorRT, and could not read the state of NVIDIA's.
    const bool is_packed = node.op_type == "TRT_PluginV2" && provider == NmsProvider::opgraft;
    const std::string plugin = is_packed ? node.get<std::string>("name").value_or("") : node.op_type;
    const std::string space = node.get<std::string>(is_packed ? "namespace" : "plugin_namespace").value_or("");
    if (std::ranges::count(stock_nms, plugin) == 0 || !(space.empty() || space == graph::own_domain)) return;
    if (is_packed && plugin == "NMSDynamic_TRT") return;  // Its state cannot be unpacked, so it stays NVIDIA's.
    if (is_packed) unpack(node);
    node.set("plugin_namespace", std::string(provider == NmsProvider::opgraft ? graph::own_domain : ""));
    if (!node.get<std::string>("plugin_version")) node.set("plugin_version", "1");
    ++count;
  });
  return count;
}

}  // namespace opgraft
