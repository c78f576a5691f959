// Shape inference, one node at a time. ONNX's whole-model pass cannot be used: it knows no plugins, follows little
// shape arithmetic, copies every known type for each subgraph, and gives an edit no chance to step in.
#pragma once

#include <optional>
#include <string>
#include <unordered_map>

#include "graph/facts.hpp"
#include "graph/onnx/schemas.hpp"
#include "graph/plugins.hpp"

namespace opgraft::graph {

/// Everything that can tell what a model's nodes produce.
struct Rules {
  Rules(const Model& model, PluginPaths paths)
      : schemas(model), plugins(std::move(paths)), model_is_newer(model.opset() > newest_known_opset()) {}

  Schemas schemas;
  Plugins plugins;
  /// The standard operators may then have changed since this library was written.
  bool model_is_newer;
};

/// The facts about one graph's values. The graph's declarations are read when it is made, and its nodes when visited.
class Inference {
 public:
  Inference(const Graph& graph, const Rules& rules, const Inference* outer = nullptr);

  /// Learns the outputs of a node whose inputs have been visited. Returns what is wrong with it, if anything.
  std::optional<std::string> visit(const Node& node);
  void define(const std::string& name, const Constant& constant);
  void assume(const ValueInfo& info) { facts_[info.name] = {info}; }
  /// Fills the gaps in what is known about a value, unless `info` contradicts that.
  void refine(const std::string& name, const ValueInfo& info);
  void reserve(std::size_t values) { facts_.reserve(values); }
  /// An empty Fact for a name that is not known.
  const Fact& operator[](const std::string& name) const;
  /// What the node would give for these inputs: nothing if no rule knows it, an exception if one refuses.
  std::vector<ValueInfo> infer(const Node& node, InputFacts inputs) const;

 private:
  std::vector<ValueInfo> infer_body(const Graph& body, const std::vector<ValueInfo>& inputs) const;
  ValueInfo reconcile(const ValueInfo& declared, const ValueInfo& inferred) const;

  const Rules* rules_;
  const Inference* outer_;
  std::unordered_map<std::string, Fact> facts_;
};

/// infer_shapes(), returning a sentence for each node that is wrong.
Strings record_shapes(Model& model, const PluginPaths& plugins);

}  // namespace opgraft::graph
