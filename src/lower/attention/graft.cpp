#include "lower/attention/graft.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "base/text.hpp"
#include "graph/onnx/tools.hpp"
#include "lower/attention/proof.hpp"
#include "lower/attention/replacement.hpp"
#include "lower/driver.hpp"

namespace opgraft::lowering::attention {
namespace {

/// More than one fits only where extents happen to be equal.
constexpr std::size_t most_readings = 8;

struct Proved {
  std::string result;
  Graph replacement;
};

/// Whether a GridSample would still have to run, for something other than the result.
bool is_needed_elsewhere(const Graph& graph, const Sampling& sampling, const std::string& result) {
  std::unordered_set<std::string_view> needed;
  for (const ValueInfo& output : graph.outputs) needed.insert(output.name);
  for (const Node& node : std::views::reverse(graph.nodes)) {
    const auto is_needed = [&](const std::string& name) { return name != result && needed.contains(name); };
    if (std::ranges::none_of(node.outputs, is_needed)) continue;
    if (std::ranges::count(sampling.levels, &node) != 0) return true;
    for (const std::string_view name : graph::reads_of(node)) needed.insert(name);
  }
  return false;
}

class Grafter {
 public:
  Grafter(const Model& model, const GraphIndex& index, const PluginPaths& plugins, const Evaluator& evaluate)
      : graph_(&model.graph),
        traces_(model, plugins),
        prover_(model, index, evaluate),
        names_(graph::NamePool::of_values(model.graph)) {}

  /// Returns why not, or else nothing.
  std::string take(const Sampling& sampling) {
    if (!std::ranges::all_of(sampling.levels, [](const Node* level) { return samples_plainly(*level); })) {
      return "the operator samples bilinearly, with zeros outside and align_corners 0";
    }
    const std::vector<Reading> readings = readings_of(sampling, *traces_.samples().front());
    if (readings.empty()) return "its shapes are unknown, or are not those of the operator's inputs";
    if (is_needed_elsewhere(*graph_, sampling, readings.front().result)) return "its samples are also used elsewhere";
    std::string objection = "the operator would give other numbers";
    for (const Reading& reading : readings | std::views::take(most_readings)) {
      Graph replacement = write_replacement(sampling, reading, traces_, names_);
      const auto holds = [&](const graph::Inference* trace) {
        return prover_.agree(sampling, reading, replacement, *trace);
      };
      try {
        if (!std::ranges::all_of(traces_.samples(), holds)) continue;
        proved.push_back({reading.result, std::move(replacement)});
        return {};
      } catch (const Error& error) {
        objection = "the match cannot be proved, since " + graph::one_line(error.what());
      }
    }
    return objection;
  }

  std::vector<Proved> proved;
  std::string new_name(std::string_view hint) { return names_.take(hint); }

 private:
  const Graph* graph_;
  Traces traces_;
  Prover prover_;
  graph::NamePool names_;
};

/// The replaced nodes stay, with nothing that reads them.
void splice(Model& model, Proved& graft, const std::string& unread, Grafts& grafts) {
  for (Node& node : model.graph.nodes) std::ranges::replace(node.outputs, graft.result, unread);
  graft.replacement.nodes.back().outputs = {graft.result};
  for (Node& node : graft.replacement.nodes) {
    grafts.written.insert(node.name);
    model.graph.nodes.push_back(std::move(node));
  }
  std::ranges::move(graft.replacement.initializers, std::back_inserter(model.graph.initializers));
}

}  // namespace

Grafts graft_deformable_attention(Model& model, const PluginPaths& plugins, const Evaluator& evaluate) {
  if (std::ranges::none_of(model.graph.nodes, [](const Node& node) { return node.is("GridSample"); })) return {};
  const Model source = model;
  const GraphIndex index(source.graph);
  Grafts grafts;
  std::optional<Grafter> grafter;
  for (const Node& node : source.graph.nodes) {
    const std::optional<Sampling> sampling = sampling_before(node, index);
    if (!sampling) continue;
    if (!grafter) grafter.emplace(source, index, plugins, evaluate);
    const std::string objection = grafter->take(*sampling);
    if (objection.empty()) continue;
    grafts.notes.push_back(fmt::format("the weighted sum of samples '{}' is not fused as deformable attention: {}",
                                       printable(verdict_for(node).name), objection));
  }
  if (!grafter || grafter->proved.empty()) return grafts;

  std::unordered_set<std::string> results;
  for (Proved& graft : grafter->proved) {
    splice(model, graft, grafter->new_name("replaced"), grafts);
    results.insert(graft.result);
  }
  model.set_opset(graph::own_domain, 1);
  clean_up(model);
  const GraphIndex after(model.graph);
  const auto stays = [&](const std::string& name) { return after.defines(name) && !results.contains(name); };
  for (const Node& node : source.graph.nodes) {
    if (std::ranges::any_of(node.outputs, stays)) continue;
    NodeVerdict& verdict = grafts.replaced.emplace_back(verdict_for(node));
    verdict.verdict = Verdict::grafted;
    verdict.reason = part_of_attention;
  }
  grafts.notes.push_back(fmt::format("fused {}, after comparing each with its subgraph on seeded inputs",
                                     graph::count_of(results.size(), "deformable attention")));
  return grafts;
}

}  // namespace opgraft::lowering::attention
