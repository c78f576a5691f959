#include "kit/op/operator.hpp"

#include <algorithm>

#include "kit/op/refuse.hpp"

namespace opgraft::op {
namespace {

// The descriptor as ABI 1 first had it. A later member must be read only from a descriptor whose size reaches it.
constexpr std::size_t first_descriptor_size = offsetof(opgraft_operator, run) + sizeof(opgraft_operator::run);

void add_once(std::vector<Name>& names, Name name) {
  if (std::ranges::find(names, name) == names.end()) names.push_back(std::move(name));
}

std::string describe_ports(std::span<const opgraft_port> ports, const opgraft_encoding* encodings) {
  const auto describe_next = [&](const opgraft_port& port) -> std::string {
    const opgraft_encoding encoding = *encodings++;
    if (port.kind == OPGRAFT_PORT_IGNORED) return "ignored?";
    std::string text = to_string(Type{encoding.type});
    if (encoding.format != OPGRAFT_FORMAT_LINEAR) text += ":" + to_string(Format{encoding.format});
    if (port.kind == OPGRAFT_PORT_OPTIONAL) text += '?';
    if (port.kind == OPGRAFT_PORT_VARIADIC) text += "...";
    return text;
  };
  return "(" + join(ports, ", ", describe_next) + ")";
}

}  // namespace

const opgraft_attribute* Operator::find_attribute(std::string_view name) const {
  const auto found = std::ranges::find(attributes(), name, &opgraft_attribute::name);
  return found == attributes().end() ? nullptr : &*found;
}

std::size_t Operator::input_port(std::size_t position) const {
  const std::size_t count = inputs().size();
  if (position < count) return position;
  if (inputs().back().kind == OPGRAFT_PORT_VARIADIC) return count - 1;
  refuse(name(), ": takes at most ", count, count == 1 ? " input" : " inputs");
}

std::span<const std::int32_t> Operator::roles() const {
  constexpr std::size_t end = offsetof(opgraft_operator, copy_from_gpu) + sizeof(opgraft_operator::copy_from_gpu);
  if (descriptor_->size < end || descriptor_->roles == nullptr) return {};
  return {descriptor_->roles, inputs().size() + outputs().size()};
}

Role Operator::input_role(std::size_t position) const {
  return position < inputs().size() && !roles().empty() ? Role{roles()[position]} : Role::data;
}

Role Operator::output_role(std::size_t position) const {
  return position < outputs().size() && !roles().empty() ? Role{roles()[inputs().size() + position]} : Role::data;
}

std::vector<std::size_t> Operator::shape_inputs() const {
  std::vector<std::size_t> positions;
  for (std::size_t input = 0; input < inputs().size(); ++input) {
    if (input_role(input) == Role::shape) positions.push_back(input);
  }
  return positions;
}

std::optional<std::size_t> Operator::updated_input(std::size_t output) const {
  if (output_role(output) != Role::in_place) return std::nullopt;
  std::size_t earlier = 0;
  for (std::size_t other = 0; other < output; ++other) earlier += output_role(other) == Role::in_place ? 1 : 0;
  for (std::size_t input = 0; input < inputs().size(); ++input) {
    if (input_role(input) == Role::in_place && earlier-- == 0) return input;
  }
  refuse(name(), ": its output '", outputs()[output].name, "' updates an input that it does not have");
}

std::vector<Name> Operator::onnx_names() const {
  std::vector<Name> names{{domain(), name()}};
  for (const opgraft_alias& alias : std::span(descriptor_->aliases, descriptor_->alias_count)) {
    add_once(names, {domain(), alias.name});
    add_once(names, {alias.domain, alias.name});
  }
  return names;
}

std::vector<Name> Operator::tensorrt_names(int tensorrt_major) const {
  std::vector<Name> names{{domain(), name()}};
  for (const opgraft_alias& alias : std::span(descriptor_->aliases, descriptor_->alias_count)) {
    add_once(names, {domain(), alias.name});
    if (tensorrt_major >= alias.tensorrt_since) add_once(names, {"", alias.name});
  }
  return names;
}

bool Operator::has_trait(std::int64_t trait) const {
  return descriptor_->size >= offsetof(opgraft_operator, traits) + sizeof trait && (descriptor_->traits & trait) != 0;
}

bool Operator::declares_half_precision() const {
  constexpr std::size_t end = offsetof(opgraft_operator, half_precision) + sizeof(opgraft_operator::half_precision);
  return descriptor_->size >= end && descriptor_->half_precision != nullptr;
}

std::string Operator::describe(const opgraft_signature& signature) const {
  return describe_ports(inputs(), signature.inputs) + " -> " + describe_ports(outputs(), signature.outputs);
}

std::vector<Operator> operators_of(const opgraft_library& library) {
  if (library.abi_version > OPGRAFT_ABI_VERSION) {
    refuse("the library was built with a newer opgraft: its operator ABI is ", library.abi_version,
           " and this one reads up to ", int{OPGRAFT_ABI_VERSION});
  }
  if (library.abi_version < 1 || library.size < sizeof(opgraft_library)) refuse("the library's descriptor is damaged");
  if (library.error != nullptr) refuse(library.error);

  std::vector<Operator> operators;
  for (const opgraft_operator* descriptor : std::span(library.operators, library.operator_count)) {
    if (descriptor->size < first_descriptor_size) refuse("an operator's descriptor is too short");
    const Operator& op = operators.emplace_back(*descriptor);
    for (const std::int32_t role : op.roles()) {
      if (role < 0 || role > OPGRAFT_ROLE_COUNT) refuse(op.name(), " has a port of a kind that needs a newer opgraft");
    }
  }
  return operators;
}

}  // namespace opgraft::op
