// The small methods of the structs in graph.hpp.
#include <algorithm>
#include <unordered_set>

#include "graph/names.hpp"
#include "opgraft/graph.hpp"

namespace opgraft {
namespace {

/// The oldest that has the opset's types, but at least 8, which every supported host reads and which has functions.
std::int64_t ir_version_for(std::int64_t opset) {
  if (opset <= 18) return 8;
  if (opset <= 20) return 9;
  if (opset <= 22) return 10;
  return std::min<std::int64_t>(opset - 12, 13);
}

}  // namespace

std::string to_string(const Dimensions& shape) {
  std::string text = "[";
  for (const Dimension& dimension : shape) {
    if (text.size() > 1) text += ',';
    if (dimension.is_fixed()) {
      text += std::to_string(dimension.size);
    } else {
      text += dimension.name.empty() ? "?" : dimension.name;
    }
  }
  return text + "]";
}

Dims ValueInfo::dims() const {
  Dims extents;
  if (!shape) return extents;
  for (const Dimension& dimension : *shape) extents.push_back(dimension.is_fixed() ? dimension.size : -1);
  return extents;
}

Attribute::Attribute() = default;
Attribute::Attribute(const Attribute& other) = default;
Attribute::Attribute(Attribute&& other) noexcept = default;
Attribute& Attribute::operator=(const Attribute& other) = default;
Attribute& Attribute::operator=(Attribute&& other) noexcept = default;
Attribute::~Attribute() = default;
Attribute::Attribute(std::string attribute_name, AttributeValue attribute_value)
    : name(std::move(attribute_name)), value(std::move(attribute_value)) {}

Node::Node(std::string type, Strings input_names, Strings output_names, std::vector<Attribute> node_attributes)
    : op_type(std::move(type)),
      inputs(std::move(input_names)),
      outputs(std::move(output_names)),
      attributes(std::move(node_attributes)) {}

bool Node::is(std::string_view standard_op_type) const {
  return op_type == standard_op_type && graph::same_domain(domain, "");
}

const std::string& Node::input(std::size_t position) const {
  static const std::string absent;
  return position < inputs.size() ? inputs[position] : absent;
}

const Attribute* Node::find(std::string_view attribute) const {
  const auto found = std::ranges::find(attributes, attribute, &Attribute::name);
  return found != attributes.end() ? &*found : nullptr;
}

void Node::set(std::string_view attribute, AttributeValue value) {
  const auto found = std::ranges::find(attributes, attribute, &Attribute::name);
  if (found == attributes.end()) {
    attributes.emplace_back(std::string(attribute), std::move(value));
  } else if (std::holds_alternative<std::monostate>(found->value)) {
    *found = Attribute(std::string(attribute), std::move(value));  // its old value is in the other members
  } else {
    found->value = std::move(value);
  }
}

void Node::erase(std::string_view attribute) {
  std::erase_if(attributes, [&](const Attribute& candidate) { return candidate.name == attribute; });
}

std::vector<ValueInfo> Graph::required_inputs() const {
  std::unordered_set<std::string_view> constants;
  for (const Initializer& initializer : initializers) constants.insert(initializer.name);
  for (const SparseInitializer& initializer : sparse_initializers) constants.insert(initializer.name);
  std::vector<ValueInfo> required;
  for (const ValueInfo& input : inputs) {
    if (!constants.contains(input.name)) required.push_back(input);
  }
  return required;
}

Model Model::create(std::string graph_name, std::int64_t opset_version) {
  Model model;
  model.ir_version = ir_version_for(opset_version);
  model.producer_name = "opgraft";
  model.graph.name = std::move(graph_name);
  model.set_opset("", opset_version);
  return model;
}

std::int64_t Model::opset(std::string_view domain) const {
  for (const Opset& imported : opsets) {
    if (graph::same_domain(imported.domain, domain)) return imported.version;
  }
  return 0;
}

void Model::set_opset(std::string_view domain, std::int64_t version) {
  if (opset(domain) == 0) graph::import_domain(opsets, domain);
  for (Opset& imported : opsets) {
    if (graph::same_domain(imported.domain, domain)) imported.version = version;
  }
}

std::optional<std::string> Model::find_metadata(std::string_view key) const {
  for (const auto& [name, value] : metadata) {
    if (name == key) return value;
  }
  return std::nullopt;
}

void Model::set_metadata(std::string_view key, std::string value) {
  for (auto& entry : metadata) {
    if (entry.first == key) {
      entry.second = std::move(value);
      return;
    }
  }
  metadata.emplace_back(key, std::move(value));
}

}  // namespace opgraft
