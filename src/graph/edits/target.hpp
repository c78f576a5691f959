#pragma once

#include <optional>
#include <string>
#include <vector>

#include "graph/plugins.hpp"
#include "opgraft/edits.hpp"

namespace opgraft::graph {

/// "domain::Name" taken apart. The domain is absent, not empty, when there is no "::".
struct OperatorName {
  explicit OperatorName(std::string_view text);

  std::optional<std::string> domain;
  std::string name;
};

/// A Target whose operator has been looked up.
class ResolvedTarget {
 public:
  ResolvedTarget(const Target& target, const Model& model, const Plugins& plugins);

  /// Empty unless a loaded library has the operator.
  const std::optional<op::Operator>& declaration() const { return declaration_; }
  const std::string& domain() const { return domain_; }
  /// For messages: "domain::Name".
  std::string label() const;
  /// Whether a node's attribute of this name would reach the operator.
  bool takes(const std::string& attribute) const;
  /// Adds to the report if nothing can check the nodes that are written.
  void warn_if_unknown(EditReport& report) const;

  /// Makes the node one of this operator, with the target's attributes over its own. Throws if the operator refuses
  /// them. Returns the operator's warnings.
  Strings apply(Node& node) const;

 private:
  std::string domain_;
  std::string op_type_;
  std::vector<Attribute> attributes_;
  std::optional<op::Operator> declaration_;
  bool is_plugin_ = false;
};

}  // namespace opgraft::graph
