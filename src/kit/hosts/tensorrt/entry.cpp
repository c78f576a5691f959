#include "kit/hosts/tensorrt/entry.hpp"

#include <algorithm>
#include <span>
#include <utility>

#include "kit/hosts/tensorrt/report.hpp"
#include "kit/op/attribute_names.hpp"
#include "opgraft/error.hpp"

namespace opgraft::trt {
namespace {

/// Integers are declared as 32 bits wide, since that is how every ONNX parser delivers them.
Field declare(const opgraft_attribute& attribute) {
  FieldType type = FieldType::int32;
  if (attribute.type == OPGRAFT_TYPE_FLOAT32) type = FieldType::float32;
  if (attribute.type == OPGRAFT_TYPE_STRING) type = FieldType::chars;
  return {attribute.name, nullptr, type, type == FieldType::chars ? 0 : std::max(attribute.length, 0)};
}

op::Type type_of(FieldType type) {
  switch (type) {
    case FieldType::float16: return op::Type::float16;
    case FieldType::float32: return op::Type::float32;
    case FieldType::float64: return op::Type::float64;
    case FieldType::bfloat16: return op::Type::bfloat16;
    case FieldType::int8: return op::Type::int8;
    case FieldType::int16: return op::Type::int16;
    case FieldType::int32: return op::Type::int32;
    case FieldType::int64: return op::Type::int64;
    case FieldType::chars: return op::Type::string;
    case FieldType::bytes: return op::Type::none;
    default: throw Error("its field type " + std::to_string(static_cast<int>(type)) + " is neither a number nor text");
  }
}

}  // namespace

Entry::Entry(Major major, op::Operator op, op::Name name)
    : major_(major), op_(op), name_(std::move(name)), version_(std::to_string(op.version())) {
  for (const opgraft_attribute& attribute : op.attributes()) fields_.push_back(declare(attribute));
  declared_ = {static_cast<std::int32_t>(fields_.size()), fields_.data()};
}

op::Value Entry::read(const opgraft_attribute& attribute, const Field& field) const {
  try {
    if (field.length < 0 || (field.length > 0 && field.data == nullptr)) throw Error("its field holds no data");
    if (field.type == FieldType::float16 && attribute.type == OPGRAFT_TYPE_INT64) {
      throw Error("it arrived as float16, which is how TensorRT labels int64 and bool tensors; store it as int32");
    }
    return op::read_value(attribute, type_of(field.type), field.data, static_cast<std::size_t>(field.length));
  } catch (const Error& error) {
    throw Error(name_.name + ": cannot read the attribute " + attribute.name + ": " + error.what());
  }
}

op::Instance Entry::bind(const FieldList* fields) const {
  op::Attributes attributes;
  if (fields != nullptr && fields->count > 0) {
    for (const Field& field : std::span(fields->fields, static_cast<std::size_t>(fields->count))) {
      if (field.name == nullptr) continue;
      op::require_declared(op_, field.name);
      const opgraft_attribute* attribute = op_.find_attribute(field.name);
      if (attribute != nullptr) attributes.insert_or_assign(field.name, read(*attribute, field));
    }
  }
  return {op_, attributes, [&](const std::string& warning) { report(major_, Severity::warning, warning.c_str()); }};
}

}  // namespace opgraft::trt
