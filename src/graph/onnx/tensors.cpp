// Constants to and from TensorProto, in each of the places where that message can keep elements.
#include <cstring>

#include "base/fail.hpp"
#include "graph/onnx/proto.hpp"
#include "opgraft/limits.hpp"

namespace opgraft::graph {
namespace {

using Field = Constant::Storage::Field;
using google::protobuf::RepeatedField;

/// Calls `visit` with the typed field that holds elements of this type.
template <class Visit>
void with_typed_field(onnx::TensorProto& proto, DataType type, const Visit& visit) {
  switch (type) {
    case DataType::float32: return visit(*proto.mutable_float_data());
    case DataType::float64: return visit(*proto.mutable_double_data());
    case DataType::int64: return visit(*proto.mutable_int64_data());
    case DataType::uint32:
    case DataType::uint64: return visit(*proto.mutable_uint64_data());
    default: return visit(*proto.mutable_int32_data());
  }
}

void adopt(std::string bytes, Constant::Storage& storage) {
  auto owner = std::make_shared<std::string>(std::move(bytes));
  storage.bytes = std::as_bytes(std::span(*owner));
  storage.owner = std::move(owner);
}

// A type narrower than its field is in the low bytes of each entry.
template <class Wide>
void take_typed(RepeatedField<Wide>& field, Constant::Storage& storage) {
  const std::size_t width = size_of(storage.type);
  std::string bytes(static_cast<std::size_t>(field.size()) * width, '\0');
  char* next = bytes.data();
  for (const Wide& entry : field) {
    std::memcpy(next, &entry, width);
    next += width;
  }
  RepeatedField<Wide>().Swap(&field);
  adopt(std::move(bytes), storage);
}

template <class Wide>
void put_typed(const Constant::Storage& storage, RepeatedField<Wide>& field) {
  const std::size_t width = size_of(storage.type);
  const bool sign_extends = storage.type == DataType::int8 || storage.type == DataType::int16;
  field.Reserve(static_cast<int>(storage.bytes.size() / width));
  for (std::size_t offset = 0; offset < storage.bytes.size(); offset += width) {
    const bool negative = sign_extends && storage.bytes[offset + width - 1] >= std::byte{0x80};
    Wide entry = negative ? static_cast<Wide>(-1) : Wide{};
    std::memcpy(&entry, &storage.bytes[offset], width);
    field.Add(entry);
  }
}

/// What the dims call for, or nothing for a type whose element size is not known here.
std::optional<std::size_t> expected_bytes(const onnx::TensorProto& proto, const Constant::Storage& storage) {
  const std::size_t width = size_of(storage.type);
  auto bytes = static_cast<long double>(std::max<std::size_t>(width, 1));
  for (const std::int64_t extent : storage.dims) {
    if (extent < 0) fail("the tensor '{}' has a negative extent, {}", proto.name(), extent);
    bytes *= static_cast<long double>(extent);
  }
  if (bytes > limits::tensor_bytes) {
    fail("the tensor '{}' of shape {} is over the limit of {} bytes", proto.name(), to_string(storage.dims),
         limits::tensor_bytes);
  }
  if (width == 0) return std::nullopt;
  return static_cast<std::size_t>(bytes);
}

}  // namespace

Constant read_tensor(onnx::TensorProto& proto, const Resolver& resolve) {
  auto storage = std::make_shared<Constant::Storage>();
  storage->type = static_cast<DataType>(proto.data_type());
  storage->dims.assign(proto.dims().begin(), proto.dims().end());
  const auto expected = expected_bytes(proto, *storage);

  if (proto.data_location() == onnx::TensorProto::EXTERNAL) {
    resolve(proto, *storage);
    // Without a length, the resolver gives the rest of the file.
    if (expected && *expected < storage->bytes.size() && external_entry(proto, "length").empty()) {
      storage->bytes = storage->bytes.first(*expected);
    }
    proto.clear_external_data();
    proto.clear_data_location();
  } else if (proto.has_raw_data()) {
    adopt(std::move(*proto.mutable_raw_data()), *storage);
  } else if (expected) {
    storage->field = Field::typed;
    with_typed_field(proto, storage->type, [&](auto& field) { take_typed(field, *storage); });
  } else {
    storage->field = Field::extras;
  }
  if (expected && *expected != storage->bytes.size()) {
    fail("the {} tensor '{}' of shape {} should have {} bytes but has {}", to_string(storage->type), proto.name(),
         to_string(storage->dims), *expected, storage->bytes.size());
  }
  proto.clear_raw_data();
  proto.clear_dims();
  if (storage->type != DataType::undefined) proto.clear_data_type();
  storage->extras = proto.SerializeAsString();
  return Constant(std::move(storage));
}

std::optional<Tensor> unpacked(const Constant& constant) {
  if (constant.type() != int4 && constant.type() != uint4) return {};
  onnx::TensorProto proto;
  restore(constant.storage().extras, proto);
  const std::vector<std::uint8_t> listed(proto.int32_data().begin(), proto.int32_data().end());
  const std::span bytes = listed.empty() ? constant.storage().bytes : std::as_bytes(std::span(listed));
  if (bytes.size() != (constant.size() + 1) / 2) {
    fail("a 4-bit tensor of shape {} cannot have {} bytes", to_string(constant.dims()), bytes.size());
  }
  const unsigned sign = constant.type() == int4 ? 8 : 0;
  Floats values(constant.size());
  for (std::size_t i = 0; i < values.size(); ++i) {
    const unsigned bits = (std::to_integer<unsigned>(bytes[i / 2]) >> (4 * (i % 2))) & 15U;
    values[i] = static_cast<float>(bits ^ sign) - static_cast<float>(sign);
  }
  return Tensor(constant.dims(), std::move(values));
}

void write_tensor(const Constant& constant, onnx::TensorProto& proto, const Placer& place) {
  const Constant::Storage& storage = constant.storage();
  restore(storage.extras, proto);
  if (storage.type != DataType::undefined) proto.set_data_type(static_cast<std::int32_t>(storage.type));
  proto.mutable_dims()->Add(storage.dims.begin(), storage.dims.end());
  if (storage.field == Field::extras || (place && place(constant, proto))) return;
  if (storage.field == Field::typed) {
    with_typed_field(proto, storage.type, [&](auto& field) { put_typed(storage, field); });
  } else {
    proto.mutable_raw_data()->assign(reinterpret_cast<const char*>(storage.bytes.data()), storage.bytes.size());
  }
}

void set_external(onnx::TensorProto& proto, std::string_view key, const std::string& value) {
  proto.set_data_location(onnx::TensorProto::EXTERNAL);
  auto& entry = *proto.add_external_data();
  entry.set_key(std::string(key));
  entry.set_value(value);
}

std::string external_entry(const onnx::TensorProto& proto, std::string_view key) {
  for (const auto& entry : proto.external_data()) {
    if (entry.key() == key) return entry.value();
  }
  return {};
}

bool detach_weights(const Constant& constant, onnx::TensorProto& proto) {
  if (constant.storage().bytes.size() <= small_tensor_bytes) return false;
  set_external(proto, "location", "#");
  return true;
}

}  // namespace opgraft::graph
