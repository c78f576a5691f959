// What every edit has in common.
#pragma once

#include <functional>
#include <string_view>

#include "opgraft/edits.hpp"

namespace opgraft::graph {

/// Runs `change` on a copy of the model. If it reports changes, the copy is tidied, checked, and replaces the model.
EditReport apply_edit(Model& model, const PluginPaths& plugins, const std::function<void(Model&, EditReport&)>& change);

/// Fails, with a similar name if there is one, unless the main graph defines the tensor.
void require_tensor(const Graph& graph, const GraphIndex& index, std::string_view name);
/// Fails if a name occurs twice. `role` is such as "an output".
void require_distinct(const Strings& names, std::string_view role);

Strings names_of(const std::vector<ValueInfo>& values);
/// For messages: "'a', 'b'".
std::string quote_all(const Strings& names);

}  // namespace opgraft::graph
