#pragma once

#include <string>

#include "opgraft/edits.hpp"
#include "opgraft/error.hpp"
#include "support/support.hpp"

namespace opgraft::test {

/// A model from a graph in ONNX's text syntax.
inline Model model_of(const std::string& graph, int opset = 17) {
  return parse_pattern(R"(<ir_version: 8, opset_import: ["": )" + std::to_string(opset) +
                       R"(, "TRT": 1, "opgraft": 1, "sample": 1, "acme": 1]>)" + graph);
}

/// Such as "Relu Add".
inline std::string op_types(const Graph& graph) {
  std::string text;
  for (const Node& node : graph.nodes) text += (text.empty() ? "" : " ") + node.op_type;
  return text;
}

/// Such as "float32[batch,4]".
inline std::string declaration(const Model& model, const std::string& value) {
  const ValueInfo info = GraphIndex(model.graph).info(value);
  return to_string(info.type) + (info.shape ? to_string(*info.shape) : "");
}

inline testing::AssertionResult mentions(const Strings& sentences, const std::string& part) {
  for (const std::string& sentence : sentences) {
    if (sentence.find(part) != std::string::npos) return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << "'" << part << "' is not in " << testing::PrintToString(sentences);
}

inline PluginPaths sample_operators() { return {build_dir() / "tests/libsample_ops.so"}; }

}  // namespace opgraft::test
