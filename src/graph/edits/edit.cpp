#include "graph/edits/edit.hpp"

#include <algorithm>
#include <set>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "graph/inference.hpp"
#include "graph/names.hpp"
#include "graph/onnx/tools.hpp"

namespace opgraft::graph {
namespace {

bool is_complete(const ValueInfo& value) {
  return value.type != DataType::undefined ? value.shape.has_value() : has_type(value);
}

/// ONNX requires a type and a rank for every input and output.
const ValueInfo* undeclared_boundary(const Graph& graph) {
  for (const auto* list : {&graph.inputs, &graph.outputs}) {
    const auto found = std::ranges::find_if_not(*list, is_complete);
    if (found != list->end()) return &*found;
  }
  return nullptr;
}

Strings problems_of(Model model, const PluginPaths& plugins) {
  try {
    clean_up(model);
  } catch (const Error& error) {
    return {error.what()};
  }
  return record_shapes(model, plugins);
}

}  // namespace

EditReport apply_edit(Model& model, const PluginPaths& plugins,
                      const std::function<void(Model&, EditReport&)>& change) {
  Model edited = model;
  EditReport report;
  change(edited, report);
  if (report.changes.empty()) return report;

  clean_up(edited);
  // A flaw that the model came with must not stop an edit, so the original is examined when the result has one.
  if (const Strings problems = record_shapes(edited, plugins); !problems.empty()) {
    const Strings inherited = problems_of(model, plugins);
    if (problems.size() > inherited.size()) {
      const auto is_new = [&](const std::string& problem) { return std::ranges::count(inherited, problem) == 0; };
      const auto first_new = std::ranges::find_if(problems, is_new);
      fail("after this edit, {}", first_new != problems.end() ? *first_new : problems.front());
    }
    if (edited.opset() <= newest_known_opset()) report.warnings.push_back(problems.front());
  }
  if (const ValueInfo* value = undeclared_boundary(edited.graph); value && !undeclared_boundary(model.graph)) {
    fail("cannot infer the type and shape of '{0}': load its operator's library, or give them as in '{0}=float32[n,4]'",
         value->name);
  }
  if (const auto error = structural_error(edited); error && !structural_error(model)) {
    fail("ONNX's checker would reject the result: {}", *error);
  }
  model = std::move(edited);
  return report;
}

void require_tensor(const Graph& graph, const GraphIndex& index, std::string_view name) {
  if (index.defines(name)) return;
  const std::string wanted = to_lower(name);
  std::string_view nearest;
  const auto consider = [&](std::string_view candidate) {
    if (wanted.empty() || to_lower(candidate).find(wanted) == std::string::npos) return;
    if (nearest.empty() || candidate.size() < nearest.size()) nearest = candidate;
  };
  std::ranges::for_each(sources_of(graph), consider);
  for (const Node& node : graph.nodes) std::ranges::for_each(node.outputs, consider);
  if (nearest.empty()) fail("the model has no tensor named '{}'", printable(name));
  fail("the model has no tensor named '{}'; did you mean '{}'?", printable(name), nearest);
}

void require_distinct(const Strings& names, std::string_view role) {
  std::set<std::string_view> seen;
  for (const std::string& name : names) {
    if (!seen.insert(name).second) fail("'{}' is given twice as {}", name, role);
  }
}

Strings names_of(const std::vector<ValueInfo>& values) {
  Strings names;
  for (const ValueInfo& value : values) names.push_back(value.name);
  return names;
}

std::string quote_all(const Strings& names) {
  std::string text;
  for (const std::string& name : names) text += (text.empty() ? "'" : ", '") + name + "'";
  return text;
}

}  // namespace opgraft::graph
