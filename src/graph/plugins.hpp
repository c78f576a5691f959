// Nodes whose operators come from operator libraries.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "graph/facts.hpp"
#include "op/instance.hpp"
#include "opgraft/operator_library.hpp"

namespace opgraft::graph {

/// The namespace of the built-in operators.
inline constexpr std::string_view own_domain = "opgraft";

/// Gives a node the domain and the two attributes by which ONNX Runtime and TensorRT find its operator.
void mark_as_plugin(Node& node, const std::string& domain, std::string_view version);

/// The built-in library and the user's, loaded when the first plugin node is met.
class Plugins {
 public:
  explicit Plugins(PluginPaths paths);

  /// By the node's domain, or else its plugin_namespace.
  std::optional<op::Operator> find(const Node& node) const;
  /// The first operator with this name or alias, whatever its domain.
  std::optional<op::Operator> find_by_name(std::string_view name) const;

 private:
  const std::vector<OperatorLibrary>& libraries() const;

  PluginPaths paths_;
  mutable std::vector<OperatorLibrary> libraries_;
};

/// An attribute as operators receive it; nothing for a subgraph and the like.
std::optional<op::Value> plugin_value(const AttributeValue& value);
/// The operator with the node's attributes. Throws if they are wrong.
op::Instance instantiate(const op::Operator& op, const Node& node, const op::WarningHandler& warn = {});
/// The types and shapes of the node's outputs, as far as its inputs are known. Throws if the operator refuses them.
std::vector<ValueInfo> infer_plugin(const op::Operator& op, const Node& node, InputFacts inputs);

}  // namespace opgraft::graph
