#include "cli/inspect/coverage.hpp"

#include <algorithm>
#include <map>

#include "base/fail.hpp"
#include "graph/names.hpp"
#include "graph/onnx/schemas.hpp"
#include "graph/plugins.hpp"
#include "opgraft/operator_library.hpp"
#include "opgraft/session.hpp"
#include "runtime/onnxruntime/api.hpp"
#include "tensorrt/abi/stock_plugins.hpp"

namespace opgraft::inspect {
namespace {

bool has_onnxruntime() {
  try {
    onnxruntime::api();
    return true;
  } catch (const Error&) {
    return false;
  }
}

/// ONNX Runtime cannot list its operators. Given a lone node without inputs, it complains first if it lacks that one.
bool onnxruntime_knows(const Node& node, std::int64_t version, const PluginPaths& plugins) {
  Model probe = Model::create("probe");
  if (!graph::same_domain(node.domain, "")) probe.set_opset(node.domain, std::max<std::int64_t>(version, 1));
  probe.graph.nodes.emplace_back(node.op_type, Strings{}, Strings{"y"}).domain = node.domain;
  probe.graph.outputs.emplace_back("y", DataType::float32);
  const std::string refusal = onnxruntime_refusal(probe, plugins);
  return refusal.find("not a registered") == std::string::npos && refusal.find("No Op registered") == std::string::npos;
}

std::string path_of(const op::Operator& op, std::span<const OperatorLibrary> libraries) {
  for (const OperatorLibrary& library : libraries) {
    if (std::ranges::count(library.operators(), &op.descriptor()) != 0) return library.path();
  }
  return {};
}

}  // namespace

std::string onnxruntime_refusal(const Model& model, const PluginPaths& plugins) {
  SessionOptions options;
  options.plugins = plugins;
  options.threads = 1;
  try {
    const Session session(model, options);
    return {};
  } catch (const Error& error) {
    return error.what();
  }
}

std::vector<OperatorUse> operator_uses(Model model, const PluginPaths& plugins, const LoweringReport* verdicts) {
  const std::vector<OperatorLibrary> libraries = OperatorLibrary::builtin_and(plugins);
  const graph::Schemas schemas(model);
  const graph::Plugins operators(plugins);
  std::map<std::pair<std::string, std::string>, OperatorUse> uses;

  graph::for_each_node(model, [&](const Node& node, std::vector<Opset>& /*imports*/) {
    OperatorUse& use = uses[{node.domain, node.op_type}];
    use.nodes.push_back(node.name.empty() && !node.outputs.empty() ? node.outputs.front() : node.name);
    const bool standard = node.is(node.op_type) && graph::is_standard_operator(node.op_type);
    const auto op = standard ? std::nullopt : operators.find(node);
    try {
      if (op && use.problem.empty()) graph::instantiate(*op, node, [](const std::string&) {});
    } catch (const Error& error) {
      use.problem = error.what();
    }
    if (use.nodes.size() > 1) return;

    use.domain = node.domain;
    use.name = node.op_type;
    if (schemas.has_function(node)) {
      use.source = "function";  // Its body's nodes are judged on their own.
      return;
    }
    if (standard) use.source = "onnx";
    if (!standard && trt::is_stock_plugin(trt::Major::v8, node.op_type)) use.source = "NVIDIA";
    if (op) use.source = path_of(*op, libraries);
    if (has_onnxruntime()) use.onnxruntime = standard || onnxruntime_knows(node, model.opset(node.domain), plugins);
  });

  if (verdicts != nullptr) {
    for (const NodeVerdict& node : verdicts->nodes) {
      const auto use = uses.find({node.domain, node.op_type});
      if (use == uses.end()) continue;
      use->second.tensorrt = use->second.tensorrt.value_or(true) && node.verdict != Verdict::refused;
    }
  }
  std::vector<OperatorUse> sorted;
  for (auto& [key, use] : uses) sorted.push_back(std::move(use));
  return sorted;
}

}  // namespace opgraft::inspect
