#include "base/fail.hpp"
#include "graph/edits/edit.hpp"
#include "graph/metadata.hpp"
#include "graph/names.hpp"

namespace opgraft {

EditReport rename_tensors(Model& model, const Renames& renames, const PluginPaths& plugins) {
  return graph::apply_edit(model, plugins, [&](Model& edited, EditReport& report) {
    const auto in_use = graph::NamePool::of_values(edited.graph);
    Strings new_names;
    for (const auto& [from, to] : renames) {
      if (from.empty() || !in_use.contains(from)) graph::require_tensor(edited.graph, GraphIndex(edited.graph), from);
      if (to.empty()) fail("cannot give '{}' an empty name", from);
      if (in_use.contains(to) && !renames.contains(to)) fail("cannot rename '{}' to '{}': the name is taken", from, to);
      new_names.push_back(to);
      if (from != to) report.changes.push_back(fmt::format("renamed '{}' to '{}'", from, to));
    }
    graph::require_distinct(new_names, "a new name");
    // A declaration that outlived its tensor must not pass to the one that takes the name.
    std::erase_if(edited.graph.values, [&](const ValueInfo& value) { return !in_use.contains(value.name); });
    graph::rename_values(edited.graph, renames);
    graph::rename_in_metadata(edited, renames);
  });
}

}  // namespace opgraft
