#include "graph/edits/target.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "graph/names.hpp"
#include "graph/onnx/schemas.hpp"
#include "kit/op/attribute_names.hpp"

namespace opgraft::graph {
namespace {

/// For a plugin in TensorRT's empty namespace: ONNX's checker rejects it in the default domain, and this is where ONNX
/// Runtime's TensorRT provider looks.
constexpr std::string_view foreign_plugin_domain = "trt.plugins";

/// Whether the operator is defined by ONNX, ONNX Runtime or the model, none of which accept a plugin's attributes.
bool has_schema(const std::string& domain, const std::string& name, const Model& model) {
  const auto is_named = [&](const Function& function) { return function.domain == domain && function.name == name; };
  return (same_domain(domain, "") && is_standard_operator(name)) || domain.starts_with("ai.onnx.") ||
         domain.starts_with("com.microsoft") || std::ranges::any_of(model.functions, is_named);
}

/// A value in the kind that the operator declares, since ONNX Runtime does not convert between kinds.
AttributeValue spell(const opgraft_attribute& declared, const op::Value& value, const AttributeValue& given) {
  return std::visit(
      [&]<class List>(const List& list) -> AttributeValue {
        if (declared.kind == OPGRAFT_ATTRIBUTE_SCALAR) return list.at(0);
        if constexpr (!std::is_same_v<List, Strings>) {
          if (declared.kind == OPGRAFT_ATTRIBUTE_TENSOR) {
            const auto* tensor = std::get_if<Constant>(&given);
            const Tensor elements(tensor != nullptr ? tensor->dims() : Dims{std::ssize(list)}, list);
            // TensorRT 10 and later mislabel an int64 tensor attribute.
            return Constant(elements.cast(std::is_same_v<List, Ints> ? DataType::int32 : DataType::float32));
          }
        }
        return list;
      },
      value);
}

}  // namespace

OperatorName::OperatorName(std::string_view text) : name(text) {
  if (const std::size_t separator = text.rfind("::"); separator != std::string_view::npos) {
    domain = text.substr(0, separator);
    name = text.substr(separator + 2);
  }
  if (name.empty()) fail("an operator is written Name or domain::Name, not '{}'", printable(text));
}

ResolvedTarget::ResolvedTarget(const Target& target, const Model& model, const Plugins& plugins) {
  const OperatorName wanted(target.op);
  domain_ = wanted.domain.value_or("");
  op_type_ = wanted.name;
  is_plugin_ = !has_schema(domain_, op_type_, model);
  Node lookup(op_type_, {}, {});
  lookup.domain = domain_;
  if (is_plugin_) {
    if (is_standard_operator(op_type_))
      fail("a plugin cannot be named {}: TensorRT would run ONNX's operator", op_type_);
    lookup.set("plugin_version", target.version);
    declaration_ = wanted.domain ? plugins.find(lookup) : plugins.find_by_name(lookup);
    if (declaration_ && !wanted.domain) {
      domain_ = declaration_->domain();
      op_type_ = declaration_->name();
    }
    // Aliases live in TensorRT's empty namespace, whatever their domain.
    const bool is_alias = declaration_ && declaration_->domain() != domain_;
    mark_as_plugin(lookup, is_alias ? "" : domain_,
                   declaration_ ? std::to_string(declaration_->version()) : target.version);
    if (same_domain(domain_, "")) domain_ = declaration_ ? declaration_->domain() : foreign_plugin_domain;
  }
  for (const Attribute& attribute : target.attributes) {
    const auto* number = std::get_if<std::int64_t>(&attribute.value);
    const bool must_be_text = number != nullptr && op::is_lookup_attribute(attribute.name);
    lookup.set(attribute.name, must_be_text ? std::to_string(*number) : attribute.value);
  }
  attributes_ = std::move(lookup.attributes);
}

std::string ResolvedTarget::label() const { return domain_.empty() ? op_type_ : domain_ + "::" + op_type_; }

bool ResolvedTarget::takes(const std::string& attribute) const {
  if (op::is_lookup_attribute(attribute)) return is_plugin_;
  return !declaration_ || declaration_->find_attribute(attribute) != nullptr;
}

void ResolvedTarget::warn_if_unknown(EditReport& report) const {
  if (!is_plugin_ || declaration_) return;
  report.warnings.push_back(fmt::format("no loaded library declares {}, so its use was not checked", op_type_));
}

Strings ResolvedTarget::apply(Node& node) const {
  node.op_type = op_type_;
  node.domain = domain_;
  for (const Attribute& attribute : attributes_) node.set(attribute.name, attribute.value);
  if (!declaration_) return {};

  Strings warnings;
  const op::Instance instance =
      instantiate(*declaration_, node, [&](const std::string& warning) { warnings.push_back(warning); });
  for (Attribute& attribute : node.attributes) {
    const opgraft_attribute* declared = declaration_->find_attribute(attribute.name);
    if (declared == nullptr || !plugin_value(attribute.value)) continue;
    attribute.value = spell(*declared, instance.attributes().at(attribute.name), attribute.value);
  }
  return warnings;
}

}  // namespace opgraft::graph
