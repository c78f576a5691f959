// Nodes whose operators come from operator libraries.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "graph/facts.hpp"
#include "kit/op/instance.hpp"
#include "registry/find_operator.hpp"

namespace opgraft::graph {

/// The namespace of the built-in operators.
inline constexpr std::string_view own_domain = "opgraft";

/// Gives a node the domain and the two attributes by which ONNX Runtime and TensorRT find its operator.
void mark_as_plugin(Node& node, const std::string& domain, std::string_view version);

/// The built-in library and the user's, loaded when the first plugin node is met.
class Plugins {
 public:
  explicit Plugins(PluginPaths paths);

  /// By the node's domain, or else its plugin_namespace. Of several versions, the one that the node asks for.
  std::optional<op::Operator> find(const Node& node) const;
  /// The same in any domain. The user's libraries come before the built-in one.
  std::optional<op::Operator> find_by_name(const Node& node) const;

 private:
  void load() const;
  std::optional<op::Operator> find(const Node& node, const std::optional<std::string>& domain) const;

  PluginPaths paths_;
  mutable std::optional<OperatorIndex> index_;
};

/// An attribute as operators receive it; nothing for a subgraph and the like.
std::optional<op::Value> plugin_value(const AttributeValue& value);
/// The operator with the node's attributes. Throws if one is wrong or undeclared, or the node has the wrong outputs.
op::Instance instantiate(const op::Operator& op, const Node& node, const op::WarningHandler& warn = {});
/// The types and shapes of the node's outputs, as far as its inputs are known. Throws if the operator refuses them.
std::vector<ValueInfo> infer_plugin(const op::Operator& op, const Node& node, InputFacts inputs);

}  // namespace opgraft::graph
