// What the rest of the module needs from ONNX's library, apart from operator schemas.
#pragma once

#include <optional>
#include <string>

#include "opgraft/edits.hpp"

namespace opgraft::graph {

/// The tensors that a graph's quantization annotations take their parameters from.
Strings annotated_names(const Graph& graph);
void rename_in_annotations(Graph& graph, const Renames& renames);

/// The value of one of a node's metadata entries, or an empty string.
std::string node_metadata(const Node& node, std::string_view key);

/// For an attribute written `alpha: float = @slope`, "slope"; otherwise empty.
std::string reference_of(const Attribute& attribute);

/// The checker stops at its first complaint. This looks past those about a newer IR version and about plugins in the
/// default domain, so that they do not hide others.
std::optional<std::string> structural_error(const Model& model);

/// Reads ONNX's text syntax: a model, or a graph alone.
Model parse_onnx_text(const std::string& text);

/// ONNX's messages span lines.
std::string one_line(std::string_view message);

}  // namespace opgraft::graph
