// opgraft's own entries in a model's metadata, as far as the graph needs to understand them.
//
// Each is a JSON object under a key that starts with "opgraft.", and belongs to the layer that wrote it. It lists the
// tensors that it names by where it puts them: in `input` and the members of `outputs` at its top, and in `tensor` or
// `tensors` at any depth. Files of every release keep to that, so no separate list can fall out of step.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "opgraft/edits.hpp"

namespace opgraft::graph {

/// The entry that tells callers how to feed the model and read its outputs. Engines carry it along.
inline constexpr std::string_view interface_key = "opgraft.detector";

/// Makes every entry follow tensors that were renamed.
void rename_in_metadata(Model& model, const Renames& renames);

/// The interface for where the graph cannot go, or nothing. An edit may have changed a plugin since the entry was
/// written, so `plugins` is added: the type and the attributes of each plugin node behind an output that it names.
std::string portable_interface(const Model& model);

/// The lowest and highest value of the input, if the interface says how it is made from 8-bit pixels.
std::optional<std::pair<double, double>> input_range(const Model& model);

}  // namespace opgraft::graph
