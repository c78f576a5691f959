// What ONNX's operator schemas say about a node.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "graph/facts.hpp"

namespace opgraft::graph {

/// Whether any version of the default domain has an operator of this name.
bool is_standard_operator(const std::string& op_type);
/// The newest version of the default domain that this library knows.
std::int64_t newest_known_opset();

/// Infers the outputs of a subgraph from its inputs.
using BodyRule = std::function<std::vector<ValueInfo>(const Graph& body, const std::vector<ValueInfo>& inputs)>;

/// The standard operators at the versions that a model imports, and the model's own functions.
class Schemas {
 public:
  explicit Schemas(const Model& model);

  bool has_standard(const Node& node) const;
  bool has_function(const Node& node) const;

  /// The types and shapes of the node's outputs, without names. Throws if the node or its inputs are wrong.
  std::vector<ValueInfo> infer(const Node& node, InputFacts inputs, const BodyRule& infer_body) const;
  /// Whether a standard operator can take float16 at this input.
  bool takes_half(const Node& node, std::size_t input) const;
  /// Whether a standard operator has an attribute of this name.
  bool declares(const Node& node, const std::string& attribute) const;
  /// What a standard operator assumes when the attribute is absent; std::monostate if it assumes nothing.
  AttributeValue default_value(const Node& node, const std::string& attribute) const;

 private:
  struct Tables;
  std::shared_ptr<const Tables> tables_;
};

}  // namespace opgraft::graph
