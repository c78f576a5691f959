// Who can run each of a model's operators.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "opgraft/lower.hpp"

namespace opgraft::inspect {

struct OperatorUse {
  std::string domain;
  std::string name;
  Strings nodes;  ///< Each one's name, or that of its first output.
  /// "onnx", "function", "NVIDIA" for a plugin that TensorRT ships, the path of an operator library, or empty.
  std::string source;
  /// Nothing where the host is not here to be asked.
  std::optional<bool> onnxruntime;
  std::optional<bool> tensorrt;
  /// Why a library refuses one of the nodes.
  std::string problem;

  bool runs_nowhere() const {
    return !problem.empty() || (source.empty() && !onnxruntime.value_or(false) && !tensorrt.value_or(false));
  }
};

/// Why ONNX Runtime cannot open the model, or nothing. Unlike a verdict by name, this covers types and opsets.
std::string onnxruntime_refusal(const Model& model, const PluginPaths& plugins);

/// Sorted by domain and name. Subgraphs and functions count. `verdicts` is null where there is no TensorRT to judge
/// for.
std::vector<OperatorUse> operator_uses(Model model, const PluginPaths& plugins, const LoweringReport* verdicts);

}  // namespace opgraft::inspect
