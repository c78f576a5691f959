#include "kit/hosts/onnxruntime/node_attributes.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "kit/op/refuse.hpp"

namespace opgraft::hosts::onnxruntime {
namespace {

using Found = std::optional<op::Value>;

op::Value take_tensor(const Api& api, const opgraft_attribute& attribute, OrtValue* value) {
  const Owned<OrtValue> owned(value, api->ReleaseValue);
  const op::Tensor tensor = api.view(*value);
  const std::size_t element = op::size_of(tensor.type);
  if (element == 0) op::refuse("attribute '", attribute.name, "' cannot be a tensor of ", op::to_string(tensor.type));
  return op::read_value(attribute, tensor.type, tensor.data, op::byte_size(tensor) / element);
}

/// Calls one of the getters that give their length when the buffer is null.
template <class List, class Getter>
std::optional<List> get_list(const Api& api, Getter getter, const OrtKernelInfo& node, const char* name) {
  std::size_t length = 0;
  if (!api.succeeds(getter(&node, name, nullptr, &length))) return std::nullopt;
  List list(length, {});
  if (length > 0) api.check(getter(&node, name, list.data(), &length));
  return list;
}

// Nothing tells an attribute's type, so each is tried.
Found read(const Api& api, const OrtKernelInfo& node, const opgraft_attribute& attribute) {
  const char* name = attribute.name;
  if (std::int64_t number = 0; api.succeeds(api->KernelInfoGetAttribute_int64(&node, name, &number))) {
    return op::Ints{number};
  }
  if (float number = 0; api.succeeds(api->KernelInfoGetAttribute_float(&node, name, &number)))
    return op::Floats{number};
  if (auto text = get_list<std::string>(api, api->KernelInfoGetAttribute_string, node, name)) {
    text->pop_back();  // The terminator.
    return op::Strings{std::move(*text)};
  }
  OrtAllocator* allocator = nullptr;
  api.check(api->GetAllocatorWithDefaultOptions(&allocator));
  if (OrtValue* tensor = nullptr; api.succeeds(api->KernelInfoGetAttribute_tensor(&node, name, allocator, &tensor))) {
    return take_tensor(api, attribute, tensor);
  }
  // Asking for the wrong kind of list may give an empty one.
  auto ints = get_list<op::Ints>(api, api->KernelInfoGetAttributeArray_int64, node, name);
  auto floats = get_list<op::Floats>(api, api->KernelInfoGetAttributeArray_float, node, name);
  if (ints && (!ints->empty() || !floats)) return std::move(*ints);
  if (floats) return std::move(*floats);
  return std::nullopt;
}

Found read(const Api& api, const OrtShapeInferContext& node, const opgraft_attribute& attribute) {
  const OrtOpAttr* found = nullptr;
  if (!api.succeeds(api->ShapeInferContext_GetAttribute(&node, attribute.name, &found))) return std::nullopt;

  constexpr std::array<std::pair<OrtOpAttrType, op::Type>, 5> kinds{{{ORT_OP_ATTR_INT, op::Type::int64},
                                                                     {ORT_OP_ATTR_FLOAT, op::Type::float32},
                                                                     {ORT_OP_ATTR_INTS, op::Type::int64},
                                                                     {ORT_OP_ATTR_FLOATS, op::Type::float32},
                                                                     {ORT_OP_ATTR_STRING, op::Type::string}}};
  for (const auto& [kind, type] : kinds) {
    std::vector<std::int64_t> buffer(1);
    std::size_t bytes = 0;
    api.succeeds(api->ReadOpAttr(found, kind, buffer.data(), 0, &bytes));  // Fails, having set the size.
    buffer.resize((bytes / sizeof(std::int64_t)) + 1);
    if (bytes == 0 || !api.succeeds(api->ReadOpAttr(found, kind, buffer.data(), bytes, &bytes))) continue;
    if (type != op::Type::string) return op::read_value(attribute, type, buffer.data(), bytes / op::size_of(type));
    if (buffer[0] != 0) return op::read_value(attribute, type, buffer.data(), bytes);
  }

  constexpr std::uint32_t reads_tensors = 23;
  if (api.release() < reads_tensors) op::refuse("attribute '", attribute.name, "' is empty, or a tensor");
  OrtValue* tensor = nullptr;
  if (api.succeeds(api->OpAttr_GetTensorAttributeAsOrtValue(found, &tensor)) && tensor != nullptr) {
    return take_tensor(api, attribute, tensor);
  }
  return attribute.type == OPGRAFT_TYPE_STRING ? op::Value(op::Strings{""}) : op::Value(op::Ints{});
}

const op::Operator& choose_version(std::span<const op::Operator> versions, const AttributeReader& read) {
  const Found wanted = read({.name = "plugin_version", .type = OPGRAFT_TYPE_STRING});
  if (!wanted) return versions.front();
  const auto version_text = [](const op::Operator& op) { return std::to_string(op.version()); };
  const auto found = std::ranges::find(versions, op::to_string(*wanted), version_text);
  if (found == versions.end()) {
    op::refuse(versions.front().name(), ": the node asks for version ", op::to_string(*wanted), " but the library has ",
               op::join(versions, " and ", version_text));
  }
  return *found;
}

}  // namespace

AttributeReader attributes_of(const Api& api, const OrtKernelInfo& node) {
  return [&](const opgraft_attribute& attribute) { return read(api, node, attribute); };
}

AttributeReader attributes_of(const Api& api, const OrtShapeInferContext& node) {
  return [&](const opgraft_attribute& attribute) { return read(api, node, attribute); };
}

op::Instance instantiate(std::span<const op::Operator> versions, const AttributeReader& read,
                         const op::WarningHandler& warn) {
  const op::Operator& op = choose_version(versions, read);
  op::Attributes attributes;
  for (const opgraft_attribute& attribute : op.attributes()) {
    if (Found value = read(attribute)) attributes.emplace(attribute.name, std::move(*value));
  }
  return {op, attributes, warn};
}

}  // namespace opgraft::hosts::onnxruntime
