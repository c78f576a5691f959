// Graph surgery. Each edit tidies the model afterwards and adds no error from ONNX's checker. One that throws, or that
// finds nothing to do, leaves the model exactly as it was.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "opgraft/graph.hpp"

namespace opgraft {

/// What an edit did, a sentence each.
struct EditReport {
  Strings changes;
  /// What it left alone and why, or what the user should know about the result.
  Strings warnings;
};

/// Old name to new name.
using Renames = std::map<std::string, std::string, std::less<>>;

/// The operator of a node that an edit writes.
struct Target {
  /// "Name" or "domain::Name". Without a domain it is the standard ONNX operator of that name, or else the operator
  /// that the built-in library or one of the plugins has under it.
  std::string op;
  /// Values for an operator that a library declares are checked, and converted to the declared kind.
  std::vector<Attribute> attributes = {};
  /// The plugin's version. A library that has only another supplies that one.
  std::string version = "1";
};

/// Reads "NAME=VALUE" or "NAME:KIND=VALUE". KIND is int, float, string, ints, floats, strings (comma-separated) or
/// tensor (the path of a .npy file); without it, the look of the value decides.
Attribute parse_attribute(std::string_view text);

/// Reads "NAME", or a name with a type and shape, as in "boxes=float32[batch,100,4]". An unknown extent is "?".
ValueInfo parse_value_info(std::string_view text);

/// Renames tensors everywhere, subgraphs included. All renames happen at once, so two names can be swapped.
EditReport rename_tensors(Model& model, const Renames& renames, const PluginPaths& plugins = {});

/// The boundary of the part that extract() keeps.
struct ExtractOptions {
  /// Tensors that become inputs. The model's own inputs stay for as long as they are needed.
  Strings inputs = {};
  /// Tensors that become the outputs; by default the model's own.
  Strings outputs = {};
  /// Types and shapes, for those of them where inference fails.
  std::vector<ValueInfo> declare = {};
  /// In place of inputs and outputs, the path of one PyTorch module, such as "encoder.layers.0.attn".
  std::string module = {};
};
/// Keeps only what computes the outputs from the inputs.
EditReport extract(Model& model, const ExtractOptions& options, const PluginPaths& plugins = {});

/// What append() adds, and where.
struct AppendOptions {
  Target target;
  /// By default the model's outputs.
  Strings inputs = {};
  /// These become model outputs. A type and shape are needed only where they cannot be inferred.
  std::vector<ValueInfo> outputs = {};
  /// Whether model outputs that the node reads stay outputs.
  bool keep_outputs = false;
};
/// Adds one node, whose outputs become outputs of the model.
EditReport append(Model& model, const AppendOptions& options, const PluginPaths& plugins = {});

/// Which nodes retarget() changes, and to what.
struct RetargetOptions {
  /// The nodes to change: "Name" in any domain, or "domain::Name".
  std::string from;
  /// Its attributes override those of each node.
  Target target;
  Renames rename_attributes = {};
  Strings drop_attributes = {};
};
/// Points every node of one type at another operator, in subgraphs and functions too.
EditReport retarget(Model& model, const RetargetOptions& options, const PluginPaths& plugins = {});

/// The batch that set_batch() gives a model.
struct BatchOptions {
  /// A number, or a name for a dynamic batch.
  Dimension batch = "batch";
  /// The inputs whose first axis is the batch; by default all that agree with the first input of the highest rank.
  Strings inputs = {};
};
/// Changes the batch size, also where an export baked it into the constants of Reshape, Expand and Resize.
EditReport set_batch(Model& model, const BatchOptions& options, const PluginPaths& plugins = {});

/// What to_fp16() leaves in float32.
struct Fp16Options {
  /// Whether inputs and outputs become float16 too. Outputs of nodes that stay in float32 never do.
  bool convert_io = false;
  /// More operator types or node names to leave in float32.
  Strings keep = {};
};
/// Computes in half precision. NMS with the decoding before it, arithmetic on shapes, operators that overflow easily
/// and those with no half-precision form stay in float32, behind casts.
EditReport to_fp16(Model& model, const Fp16Options& options = {}, const PluginPaths& plugins = {});

/// Which subgraphs collapse() replaces, and with what.
struct CollapseOptions {
  Target target;
  /// Either the boundary of one subgraph ...
  Strings inputs = {};
  Strings outputs = {};
  /// ... or a pattern, whose inputs and outputs are the boundary of each match. See parse_pattern().
  std::optional<Model> pattern = {};
  /// Attribute name to the constant that gives its value: a tensor of the model, or an input or constant of the
  /// pattern.
  Renames lift = {};
  /// In place of a boundary or a pattern, the path of PyTorch modules, such as "encoder.layers.*.attn". Each becomes a
  /// node, whose inputs are the module's and then its weights. `lift` names a parameter of the module.
  std::string module = {};
};
/// Replaces a subgraph, each match of a pattern, or each module of a path, with one node.
EditReport collapse(Model& model, const CollapseOptions& options, const PluginPaths& plugins = {});

/// Reads a pattern in ONNX's text syntax: a model, or just a graph such as "p (a, b) => (y) { y = Add(a, b) }".
Model parse_pattern(std::string_view text);
/// Reads a pattern from an .onnx file or a text file.
Model load_pattern(const std::filesystem::path& path);

/// Makes a model with stock, removed or TRT_PluginV2 NMS nodes ready for TensorRT 11 and ONNX Runtime, by pointing
/// them at opgraft's operators. The warnings name each plugin node that it could not map.
EditReport migrate(Model& model, const PluginPaths& plugins = {});

enum class NmsProvider : std::uint8_t { opgraft, stock };
/// Chooses whose implementation TensorRT finds for the NMS plugins that both NVIDIA and opgraft have. It sets the
/// nodes' namespace, unpacking TRT_PluginV2 nodes for opgraft, and does not tidy. Returns the number of such nodes.
std::size_t set_nms_provider(Model& model, NmsProvider provider);

}  // namespace opgraft
