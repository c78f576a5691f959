#include <set>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "graph/edits/edit.hpp"
#include "graph/edits/target.hpp"
#include "graph/names.hpp"

namespace opgraft {
namespace {

using SortedNames = std::set<std::string>;

/// Renames and drops a node's attributes as asked. Whether one that the target lacks may go is the user's to say.
void map_attributes(Node& node, const RetargetOptions& options, const graph::ResolvedTarget& target) {
  for (const std::string& name : options.drop_attributes) node.erase(name);
  node.erase("plugin_namespace");
  node.erase("plugin_version");
  for (Attribute& attribute : node.attributes) {
    if (const auto renamed = options.rename_attributes.find(attribute.name);
        renamed != options.rename_attributes.end()) {
      attribute.name = renamed->second;
    } else if (!target.takes(attribute.name)) {
      fail("{} has no attribute '{}': rename it with --rename-attr, or drop it with --drop-attr", target.label(),
           printable(attribute.name));
    }
  }
}

}  // namespace

EditReport retarget(Model& model, const RetargetOptions& options, const PluginPaths& plugins) {
  return graph::apply_edit(model, plugins, [&](Model& edited, EditReport& report) {
    const graph::OperatorName from(options.from);
    const graph::ResolvedTarget target(options.target, edited, graph::Plugins(plugins));
    // What the old operator gave is the best guess at what an undeclared one gives.
    tidy(edited, plugins);

    std::size_t count = 0;
    SortedNames seen;
    SortedNames warnings;
    graph::for_each_node(edited, [&](Node& node, std::vector<Opset>& opsets) {
      if (node.op_type != from.name || (from.domain && !graph::same_domain(node.domain, *from.domain))) return;
      const std::string description = graph::describe(node);
      for (const Attribute& attribute : node.attributes) seen.insert(attribute.name);
      try {
        map_attributes(node, options, target);
        for (std::string& warning : target.apply(node)) warnings.insert(std::move(warning));
      } catch (const Error& error) {
        fail("cannot retarget the {}: {}", description, error.what());
      }
      graph::import_domain(opsets, node.domain);
      graph::import_domain(edited.opsets, node.domain);
      ++count;
    });
    if (count == 0) {
      report.warnings.push_back(fmt::format("the model has no {} node", options.from));
      return;
    }

    report.changes.push_back(
        fmt::format("pointed {} at {}", graph::count_of(count, options.from + " node"), target.label()));
    for (const auto& [name, new_name] : options.rename_attributes) {
      if (!seen.contains(name)) warnings.insert(fmt::format("no {} node has an attribute '{}'", from.name, name));
    }
    report.warnings.assign(warnings.begin(), warnings.end());
    target.warn_if_unknown(report);
  });
}

}  // namespace opgraft
