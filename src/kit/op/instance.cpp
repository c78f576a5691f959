// Binding attributes, and choosing among an operator's types and formats.
#include "kit/op/instance.hpp"

#include <algorithm>

#include "kit/op/attribute_names.hpp"
#include "kit/op/bound.hpp"

namespace opgraft::op {
namespace {

Attributes complete(const Operator& op, const Attributes& given) {
  for (const auto& [name, value] : given) require_declared(op, name);
  Attributes complete;
  try {
    for (const opgraft_attribute& attribute : op.attributes()) {
      const auto found = given.find(attribute.name);
      if (found == given.end() && attribute.required != 0) refuse("attribute '", attribute.name, "' is required");
      complete[attribute.name] = found == given.end() ? default_value(attribute) : conform(attribute, found->second);
    }
  } catch (const Error& error) {
    refuse(op.name(), ": ", error.what());
  }
  return complete;
}

bool agrees(opgraft_encoding encoding, const Tensor& tensor) {
  if (tensor.type == Type::none) return true;
  if (encoding.type == OPGRAFT_TYPE_NONE) return tensor.format == Format::linear;
  const Format format = tensor.shape.size() == 4 ? Format{encoding.format} : Format::linear;
  return tensor.type == Type{encoding.type} && tensor.format == format;
}

std::string describe(std::span<const Tensor> tensors) {
  const auto describe_one = [](const Tensor& tensor) {
    return to_string(tensor.type) + (tensor.format == Format::linear ? "" : ":" + to_string(tensor.format));
  };
  return "(" + join(tensors, ", ", describe_one) + ")";
}

}  // namespace

Instance::Instance(Operator op, const Attributes& attributes, const WarningHandler& warn) {
  const opgraft_operator& descriptor = op.descriptor();
  auto bound = std::make_shared<Bound>(Bound{op, complete(op, attributes), {}, {nullptr, descriptor.destroy}, {}});

  std::vector<opgraft_value> values;
  for (const opgraft_attribute& attribute : op.attributes()) {
    const Value& value = bound->attributes.at(attribute.name);
    values.push_back(std::visit([](const auto& list) { return opgraft_value{list.data(), list.size()}; }, value));
    if (const auto* strings = std::get_if<Strings>(&value)) {
      auto& pointers = bound->strings.emplace_back();
      for (const std::string& string : *strings) pointers.push_back(string.c_str());
      values.back().data = pointers.data();
    }
  }
  CallLog log(op, &warn);
  bound->handle.reset(descriptor.create(&descriptor, values.data(), log.get()));
  log.check(bound->handle != nullptr);

  for (int signature = 0; signature < std::ssize(op.signatures()); ++signature) {
    if (descriptor.offers_signature(bound->handle.get(), signature) != 0) bound->signatures.push_back(signature);
  }
  if (bound->signatures.empty()) refuse(op.name(), ": supports no type with these attributes");
  bound_ = std::move(bound);
}

const Operator& Instance::op() const { return bound_->op; }

const Attributes& Instance::attributes() const { return bound_->attributes; }

std::size_t Instance::output_count() const { return op().descriptor().count_outputs(bound_->handle.get()); }

int Instance::half_precision() const {
  return op().declares_half_precision() ? op().descriptor().half_precision(bound_->handle.get()) : OPGRAFT_HALF_NEUTRAL;
}

std::span<const int> Instance::signatures() const { return bound_->signatures; }

std::vector<Type> Instance::output_types(std::span<const Type> inputs) const {
  std::vector<Tensor> tensors;
  for (const Type type : inputs) tensors.push_back({.type = type});
  const int signature = find_signature(*this, tensors, {});
  if (signature < 0) refuse_types(*this, tensors, {});

  std::vector<Type> types(output_count());
  for (std::size_t i = 0; i < types.size(); ++i) types[i] = Type{op().signatures()[signature].outputs[i].type};
  return types;
}

bool Instance::supports(std::span<const Tensor> decided, std::size_t input_count) const {
  const std::size_t inputs = std::min(input_count, decided.size());
  return find_signature(*this, decided.first(inputs), decided.subspan(inputs)) >= 0;
}

int find_signature(const Instance& instance, std::span<const Tensor> inputs, std::span<const Tensor> outputs) {
  const Operator& op = instance.op();
  if (outputs.size() > instance.output_count()) return -1;
  for (const int index : instance.signatures()) {
    const opgraft_signature& signature = op.signatures()[index];
    bool all = true;
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      opgraft_encoding encoding = signature.inputs[op.input_port(i)];
      // TensorRT 8 narrows a carrier, which holds nothing.
      if (op.input_role(i) == Role::shape && inputs[i].type == Type::int32) encoding.type = OPGRAFT_TYPE_INT32;
      all = agrees(encoding, inputs[i]) && all;
    }
    for (std::size_t i = 0; i < outputs.size(); ++i) all = agrees(signature.outputs[i], outputs[i]) && all;
    if (all) return index;
  }
  return -1;
}

void refuse_types(const Instance& instance, std::span<const Tensor> inputs, std::span<const Tensor> outputs) {
  const Operator& op = instance.op();
  const auto signature_text = [&](int index) { return op.describe(op.signatures()[index]); };
  refuse(op.name(), ": got ", describe(inputs), outputs.empty() ? "" : " -> " + describe(outputs), " but takes ",
         join(instance.signatures(), " or ", signature_text));
}

}  // namespace opgraft::op
