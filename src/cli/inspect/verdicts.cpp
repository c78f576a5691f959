#include "cli/inspect/verdicts.hpp"

#include "base/text.hpp"
#include "lower/lowered.hpp"
#include "opgraft/engine.hpp"
#include "opgraft/error.hpp"
#include "runtime/evaluator.hpp"
#include "runtime/tensorrt/support.hpp"

namespace opgraft::inspect {
namespace {

const char* evidence_of(const NodeVerdict& node) { return node.was_run ? "run" : "read"; }

std::string describe_node(const NodeVerdict& node) {
  std::string text =
      fmt::format("{:<10} {} '{}'", to_string(node.verdict), printable(node.op_type), printable(node.name));
  if (!node.module.empty()) text += " in " + printable(node.module);
  if (node.verdict == Verdict::native) return text + '\n';
  if (node.verdict == Verdict::refused) return fmt::format("{}: {}; {}\n", text, node.reason, node.next_step);
  return fmt::format("{}: {}\n", text, node.reason);
}

}  // namespace

std::optional<LoweringReport> verdicts_for(const Model& model, const PluginPaths& plugins,
                                           const std::string& tensorrt) {
  if (!tensorrt.empty()) return judge(model, {.tensorrt = tensorrt, .plugins = plugins});
  std::string installed;
  try {
    installed = tensorrt_version();
  } catch (const Error&) {
    return std::nullopt;
  }
  const lowering::BuilderFacts builder{.has_plugin = trt::plugin_finder(plugins), .evaluate = runtime::evaluate_on_cpu};
  return lowering::lower_for(model, {.tensorrt = installed, .plugins = plugins}, builder).report;
}

void add_verdicts(Report& report, const LoweringReport& verdicts, Detail detail) {
  report.json["tensorrt"] = verdicts.tensorrt;
  report.json["notes"] = verdicts.notes;
  Json& nodes = report.json["nodes"] = Json::array();
  report.text += '\n';
  for (const NodeVerdict& node : verdicts.nodes) {
    nodes.push_back({{"name", node.name},
                     {"op_type", node.op_type},
                     {"domain", node.domain},
                     {"module", node.module},
                     {"verdict", to_string(node.verdict)},
                     {"reason", node.reason},
                     {"next_step", node.next_step},
                     {"evidence", evidence_of(node)}});
    if (detail == Detail::nodes) report.text += describe_node(node);
  }
  if (detail == Detail::kinds)
    report.text += verdicts.count(Verdict::refused) != 0 ? verdicts.refusals() + '\n' : verdicts.summary();
  report.text += fmt::format("TensorRT {}: {} native, {} rewritten, {} grafted, {} refused\n", verdicts.tensorrt,
                             verdicts.count(Verdict::native), verdicts.count(Verdict::rewritten),
                             verdicts.count(Verdict::grafted), verdicts.count(Verdict::refused));
}

}  // namespace opgraft::inspect
