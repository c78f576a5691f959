#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <tuple>

#include "base/text.hpp"
#include "graph/names.hpp"
#include "lower/attention/graft.hpp"
#include "opgraft/lower.hpp"

namespace opgraft {
namespace {

using VerdictGroup = std::vector<const NodeVerdict*>;

/// The nodes of a grafted subgraph are told together, whatever they are.
std::string_view kind_of(const NodeVerdict& node) {
  return node.reason == lowering::attention::part_of_attention ? std::string_view() : node.op_type;
}

/// Nodes of one operator with one verdict and reason, in the order of their first.
std::vector<VerdictGroup> group_alike(const std::vector<NodeVerdict>& nodes, Verdict verdict) {
  std::map<std::pair<std::string_view, std::string_view>, std::size_t> places;
  std::vector<VerdictGroup> groups;
  for (const NodeVerdict& node : nodes) {
    if (node.verdict != verdict) continue;
    const auto [place, is_new] = places.try_emplace({kind_of(node), node.reason}, groups.size());
    if (is_new) groups.emplace_back();
    groups[place->second].push_back(&node);
  }
  return groups;
}

std::string name_and_module(const NodeVerdict& node) {
  return fmt::format("'{}'{}", printable(node.name), node.module.empty() ? "" : " in " + printable(node.module));
}

}  // namespace

std::string to_string(Verdict verdict) {
  constexpr std::array names{"native", "rewritten", "grafted", "refused"};
  return names.at(static_cast<std::size_t>(verdict));
}

std::size_t LoweringReport::count(Verdict verdict) const {
  return std::ranges::count(nodes, verdict, &NodeVerdict::verdict);
}

std::string LoweringReport::summary() const {
  std::string text;
  for (const Verdict verdict : {Verdict::rewritten, Verdict::grafted}) {
    for (const VerdictGroup& group : group_alike(nodes, verdict)) {
      const NodeVerdict& first = *group.front();
      const std::string noun = kind_of(first).empty() ? "node" : printable(first.op_type) + " node";
      text += fmt::format("  {} {}: {}\n", to_string(verdict), graph::count_of(group.size(), noun), first.reason);
    }
  }
  for (const std::string& note : notes) text += "  " + note + '\n';
  return text.empty() ? text : fmt::format("Lowered for TensorRT {}:\n{}", tensorrt, text);
}

std::string LoweringReport::refusals() const {
  Strings lines;
  for (const VerdictGroup& group : group_alike(nodes, Verdict::refused)) {
    Strings names;
    for (const NodeVerdict* node : group) names.push_back(name_and_module(*node));
    const NodeVerdict& first = *group.front();
    lines.push_back(
        fmt::format("{} {}: {}; {}", printable(first.op_type), fmt::join(names, ", "), first.reason, first.next_step));
  }
  if (lines.empty()) return {};
  return fmt::format("TensorRT {} cannot take {}:{}{}", tensorrt, graph::count_of(count(Verdict::refused), "node"),
                     lines.size() == 1 ? " " : "\n  ", fmt::join(lines, "\n  "));
}

}  // namespace opgraft
