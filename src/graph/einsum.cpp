#include "graph/einsum.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace opgraft::graph {
namespace {

constexpr std::string_view ellipsis = "...";
constexpr std::string_view ellipsis_labels = "9876543210";

bool is_label_letter(char label) { return (label >= 'a' && label <= 'z') || (label >= 'A' && label <= 'Z'); }

std::optional<std::string> spelled_out(std::string_view term, std::size_t ellipsis_axes) {
  std::string labels(term);
  const std::size_t dots = labels.find(ellipsis);
  if (dots != std::string::npos) labels.erase(dots, ellipsis.size());
  if (!std::ranges::all_of(labels, is_label_letter) || ellipsis_axes > ellipsis_labels.size()) return std::nullopt;
  if (dots != std::string::npos) labels.insert(dots, ellipsis_labels.substr(ellipsis_labels.size() - ellipsis_axes));
  return labels;
}

/// What an equation without an arrow gives.
std::string implied_output(const std::string& all_labels) {
  std::string once;
  for (const char label : all_labels) {
    if (is_label_letter(label) && std::ranges::count(all_labels, label) == 1) once += label;
  }
  std::ranges::sort(once);
  return once.insert(0, ellipsis);
}

}  // namespace

std::optional<EinsumLabels> einsum_labels(const Node& node, std::span<const std::optional<std::size_t>> ranks) {
  std::string equation = node.get<std::string>("equation").value_or("");
  std::erase(equation, ' ');
  const std::size_t arrow = equation.find("->");
  const std::vector<std::string_view> terms = split(std::string_view(equation).substr(0, arrow), ',');
  if (terms.size() != ranks.size()) return std::nullopt;

  EinsumLabels labels;
  std::string all;
  std::size_t widest = 0;
  for (std::size_t i = 0; i < terms.size(); ++i) {
    const bool has_ellipsis = terms[i].find(ellipsis) != std::string_view::npos;
    const std::size_t named = terms[i].size() - (has_ellipsis ? ellipsis.size() : 0);
    const std::size_t rank = ranks[i].value_or(named);
    if (has_ellipsis ? !ranks[i] || rank < named : rank != named) return std::nullopt;
    const std::optional<std::string> own = spelled_out(terms[i], rank - named);
    if (!own) return std::nullopt;
    all += labels.inputs.emplace_back(*own);
    widest = std::max(widest, rank - named);
  }

  const auto output =
      spelled_out(arrow == std::string::npos ? implied_output(all) : equation.substr(arrow + 2), widest);
  if (!output) return std::nullopt;
  for (const char label : *output) {
    if (std::ranges::count(*output, label) != 1 || all.find(label) == std::string::npos) return std::nullopt;
  }
  labels.output = *output;
  return labels;
}

}  // namespace opgraft::graph
