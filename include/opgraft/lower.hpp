// Lowering: rewrites a model so that one release of TensorRT builds it and computes it rightly. None of this needs
// TensorRT or a GPU, and build_engine() does it by itself.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "opgraft/graph.hpp"

namespace opgraft {

/// The TensorRT and the precision that a model is lowered for.
struct LowerOptions {
  /// MAJOR.MINOR of a supported release, such as "8.5" or "10.3".
  std::string tensorrt;
  /// Writes half precision into the graph. Inputs and outputs keep their types.
  bool fp16 = false;
  /// Operator or plugin libraries that the model's nodes come from, beside the built-in one.
  PluginPaths plugins = {};
  /// Leaves NMS nodes to NVIDIA's plugins.
  bool stock_plugins = false;
  /// Replaces exported deformable attention with one operator, once the two agree on seeded inputs.
  bool fuse_attention = true;
};

enum class Verdict : std::uint8_t {
  native,     ///< TensorRT takes the node and computes it rightly.
  rewritten,  ///< It becomes other standard nodes.
  grafted,    ///< An operator from a library computes it.
  refused,    ///< Nothing can; the model does not build.
};
/// The enumerator's name.
std::string to_string(Verdict verdict);

/// What lowering does with one node, and why.
struct NodeVerdict {
  /// The node's name, or else that of its first output.
  std::string name;
  std::string op_type;
  std::string domain;
  /// The PyTorch module that it came from, such as "encoder.layer.0.attention"; empty if the export does not say.
  std::string module;
  Verdict verdict = Verdict::native;
  std::string reason;
  /// What to do about a refusal.
  std::string next_step;
  /// Whether what `reason` says of TensorRT was seen by running that release, rather than read from its parser.
  bool was_run = false;
};

/// What lowering does, or would do, with each node.
struct LoweringReport {
  /// MAJOR.MINOR.
  std::string tensorrt;
  /// Each node of the model, those in subgraphs and in the calls of local functions included.
  std::vector<NodeVerdict> nodes;
  /// What changed about the model as a whole, a sentence each.
  Strings notes;

  std::size_t count(Verdict verdict) const;
  /// The notes, and a line for each kind of change. Empty if nothing changed.
  std::string summary() const;
  /// Each refused node with its reason and the next step. Empty if there is none.
  std::string refusals() const;
};

/// What lower() would do with each node. A damaged model is an Error; a refused node is not.
LoweringReport judge(const Model& model, const LowerOptions& options);

/// The result has the same inputs and outputs, and ONNX Runtime runs it with the built-in library. If any node is
/// refused, the Error lists them all and the model stays as it was.
LoweringReport lower(Model& model, const LowerOptions& options);

/// The model that an engine answers as: local functions are inlined, and dynamic quantisation is undone. Tensors
/// that lowering keeps have the same names in both.
Model float_form(const Model& model);

}  // namespace opgraft
