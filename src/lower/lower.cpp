#include "opgraft/lower.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "graph/edits/precision.hpp"
#include "graph/names.hpp"
#include "graph/onnx/functions.hpp"
#include "lower/attention/graft.hpp"
#include "lower/driver.hpp"
#include "lower/float_form.hpp"
#include "lower/lowered.hpp"
#include "lower/signed_shifts.hpp"
#include "tensorrt/releases/operators.hpp"

namespace opgraft {
namespace lowering {
namespace {

/// Rules write operators and spellings that older opsets lack.
constexpr std::int64_t oldest_written_opset = 17;

bool quantizes(const Node& node) { return node.op_type.ends_with("uantizeLinear"); }

bool attends(const Node& node) {
  return node.is("Attention") || node.is("Softmax") || node.op_type == "ScaledDotProductAttentionTRT";
}

std::int64_t opset_for(Model& source, trt::Release release) {
  // TensorRT 10 took 4-bit weights before the rest of the opsets that have them.
  const std::int64_t for_weights = release.major >= 10 && graph::any_node(source, quantizes) ? 23 : 0;
  return std::clamp(source.opset(), oldest_written_opset, std::max(trt::newest_opset(release), for_weights));
}

Model sorted_without_functions(const Model& model) {
  Model sorted = model;
  graph::inline_functions(sorted);
  clean_up(sorted);
  return sorted;
}

/// Gives a verdict to the nodes of `before` that the driver never saw, and takes it from those `written` in their
/// place.
void account_for_replaced(const Graph& before, const Graph& after, const std::unordered_set<std::string>& written,
                          const std::string& reason, LoweringReport& report) {
  Verdict greatest = Verdict::rewritten;
  std::erase_if(report.nodes, [&](const NodeVerdict& verdict) {
    const bool goes = written.contains(verdict.name) && verdict.verdict != Verdict::refused;
    if (goes) greatest = std::max(greatest, verdict.verdict);
    return goes;
  });
  const GraphIndex index(after);
  for (const Node& node : before.nodes) {
    const Node* kept = index.producer(node.outputs.at(0));
    if (kept != nullptr && kept->op_type == node.op_type) continue;
    NodeVerdict& verdict = report.nodes.emplace_back(verdict_for(node));
    verdict.verdict = greatest;
    verdict.reason = reason;
  }
}

attention::Grafts graft_subgraphs(Model& source, const LowerOptions& options, const BuilderFacts& builder) {
  // An engine with stock plugins is to run without opgraft, and an int8 range needs the tensor that it names.
  if (!options.fuse_attention || !builder.evaluate || options.stock_plugins || builder.has_int8_ranges) return {};
  return attention::graft_deformable_attention(source, options.plugins, builder.evaluate);
}

void account_for_grafts(const attention::Grafts& grafts, LoweringReport& report) {
  std::erase_if(report.nodes, [&](const NodeVerdict& verdict) {
    return grafts.written.contains(verdict.name) && verdict.verdict != Verdict::refused;
  });
  report.nodes.insert(report.nodes.end(), grafts.replaced.begin(), grafts.replaced.end());
  report.notes.insert(report.notes.end(), grafts.notes.begin(), grafts.notes.end());
}

void import_domains(Model& model, const Model& source, std::int64_t opset) {
  model.ir_version = std::max(source.ir_version, Model::create("", opset).ir_version);
  model.set_opset("", opset);
  graph::for_each_node(
      model, [](const Node& node, std::vector<Opset>& imports) { graph::import_domain(imports, node.domain); });
}

bool holds_halves(const Graph& graph) {
  const auto is_half = [](const ValueInfo& info) {
    return info.type == DataType::float16 || info.type == DataType::bfloat16;
  };
  return std::ranges::any_of(graph.values, is_half) || std::ranges::any_of(graph.inputs, is_half) ||
         std::ranges::any_of(graph.outputs, is_half);
}

std::unordered_set<std::string> nodes_in_float32(const Graph& graph) {
  const GraphIndex index(graph);
  const auto is_float32 = [&](const std::string& name) { return index.info(name).type == DataType::float32; };
  std::unordered_set<std::string> names;
  const auto reads_half = [&](const std::string& name) { return index.info(name).type == DataType::float16; };
  for (const Node& node : graph.nodes) {
    // An operator that takes halves, as Detect does, decides its outputs' types itself.
    if (!node.is("Cast") && std::ranges::any_of(node.inputs, reads_half)) continue;
    if (std::ranges::any_of(node.inputs, is_float32) || std::ranges::any_of(node.outputs, is_float32)) {
      names.insert(node.outputs.front());
    }
  }
  return names;
}

void choose_precisions(Lowered& lowered, const LowerOptions& options, bool chooses_int8,
                       const std::unordered_set<std::string>& precise) {
  Model& model = lowered.model;
  if (chooses_int8) {
    // Casts would part the layers that such a builder fuses into int8 ones, so it is only told what to leave alone.
    if (options.fp16 || holds_halves(model.graph)) {
      lowered.float32_nodes = graph::sensitive_nodes(model, precise, options.plugins);
    }
    return;
  }
  if (options.fp16) {
    const EditReport converted = graph::convert_to_fp16(model, {}, precise, options.plugins);
    lowered.report.notes.insert(lowered.report.notes.end(), converted.changes.begin(), converted.changes.end());
  }
  if (holds_halves(model.graph)) lowered.float32_nodes = nodes_in_float32(model.graph);
}

}  // namespace

trt::Release parse_release(const std::string& text) {
  const std::vector<std::string_view> parts = split(text, '.');
  const auto number = [&](std::size_t i) {
    return static_cast<int>(std::clamp<std::int64_t>(parse_integer(parts[i]).value_or(-1), -1, 1000));
  };
  const trt::Release release = parts.size() >= 2 ? trt::Release{number(0), number(1)} : trt::Release();
  if (!release.is_supported()) {
    fail("'{}' is not a supported TensorRT release: name 8.5, 8.6, 10.MINOR or 11.MINOR", printable(text));
  }
  return release;
}

Lowered lower_for(const Model& model, const LowerOptions& options, const BuilderFacts& builder) {
  const trt::Release release = parse_release(options.tensorrt);
  Model source = sorted_without_functions(model);
  set_nms_provider(source, options.stock_plugins ? NmsProvider::stock : NmsProvider::opgraft);
  const std::unordered_set<std::string> floats = undo_dynamic_quantization(source);
  const std::unordered_set<std::string> shifts = restore_signed_shifts(source);
  const Graph ungrafted = shifts.empty() ? Graph() : source.graph;
  const attention::Grafts grafts = graft_subgraphs(source, options, builder);
  const std::int64_t opset = opset_for(source, release);

  Driver driver(source, {release, opset, options.plugins, options.stock_plugins, builder.own_products,
                         graph::any_node(source, attends), builder.has_plugin, options.fp16, builder.may_use_cudnn});
  Graph graph = driver.run();
  Lowered lowered{.report = {.tensorrt = release.text(), .nodes = std::move(driver.verdicts())}};
  LoweringReport& report = lowered.report;
  const std::vector<std::string_view> only_read = split(trt::only_read, ' ');
  for (NodeVerdict& verdict : report.nodes) {
    if (verdict.verdict != Verdict::native || !verdict.reason.empty()) continue;
    verdict.reason = fmt::format("TensorRT {} computes it rightly", report.tensorrt);
    verdict.was_run = release == trt::executed_release && std::ranges::count(only_read, verdict.op_type) == 0;
  }
  if (!floats.empty()) {
    account_for_replaced(sorted_without_functions(model).graph, float_form(model).graph, floats,
                         "TensorRT has no dynamic quantisation", report);
    report.notes.push_back(fmt::format("the model is dynamically quantised, and is built as float ({})",
                                       graph::count_of(floats.size(), "product")));
  }
  if (!shifts.empty()) {
    account_for_replaced(float_form(model).graph, ungrafted, shifts,
                         "TensorRT has no unsigned integers, so the shift is a signed one", report);
  }
  account_for_grafts(grafts, report);
  if (report.count(Verdict::refused) != 0) return lowered;

  if (source.opset() != opset && source.opset() != 0) {
    report.notes.push_back(fmt::format("opset {} is restated as {}", source.opset(), opset));
  }
  if (!model.functions.empty()) report.notes.push_back("local functions are inlined");
  const std::unordered_set<std::string> precise = driver.float32_nodes();
  source.graph = std::move(graph);
  lowered.model = std::move(source);
  import_domains(lowered.model, model, opset);
  clean_up(lowered.model);
  lowered.is_quantized = graph::any_node(lowered.model, quantizes);
  choose_precisions(lowered, options, release.major < 11 && (lowered.is_quantized || builder.has_int8_ranges), precise);
  return lowered;
}

void require_accepted(const LoweringReport& report) {
  if (report.count(Verdict::refused) != 0) fail("{}", report.refusals());
}

}  // namespace lowering

Model float_form(const Model& model) {
  Model floats = lowering::sorted_without_functions(model);
  lowering::undo_dynamic_quantization(floats);
  return floats;
}

}  // namespace opgraft
