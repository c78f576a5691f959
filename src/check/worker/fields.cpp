#include "check/worker/fields.hpp"

#include <cstring>

#include "check/worker/journal.hpp"

namespace opgraft::check {
namespace {

constexpr std::string_view layer = "checked_layer";
constexpr std::size_t field_alignment = 8;

std::size_t element_bytes(trt::FieldType type) {
  using enum trt::FieldType;
  if (type == dims) return sizeof(trt::Extents<std::int64_t>);
  if (type == float64 || type == int64) return 8;
  if (type == float32 || type == int32) return 4;
  return type == float16 || type == bfloat16 || type == int16 ? 2 : 1;
}

template <class T>
OwnedField field_of(const std::string& name, const std::vector<T>& values) {
  return {name, std::is_same_v<T, float> ? trt::FieldType::float32 : trt::FieldType::int32,
          static_cast<std::int32_t>(values.size()),
          std::string(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T))};
}

OwnedField field_of(const std::string& name, const std::string& text) {
  return {name, trt::FieldType::chars, static_cast<std::int32_t>(text.size() + 1), text + '\0'};
}

// Serialized bytes come last and unpadded, so that reading one too many crashes.
std::size_t room_for(const OwnedField& field, const Fields& fields) {
  const bool exact = &field == &fields.back() && field.name.empty();
  return exact ? field.data.size() : round_up(field.data.size(), field_alignment);
}

std::size_t loan_size(const Fields& fields) {
  std::size_t size =
      sizeof(trt::FieldList) + fields.size() * sizeof(trt::Field) + round_up(layer.size() + 1, field_alignment);
  for (const OwnedField& field : fields)
    size += round_up(field.name.size() + 1, field_alignment) + room_for(field, fields);
  return size + field_alignment;
}

}  // namespace

Fields fields_of(const std::map<std::string, ExampleValue>& attributes) {
  Fields fields;
  for (const auto& attribute : attributes) {
    fields.push_back(std::visit([&](const auto& value) { return field_of(attribute.first, value); }, attribute.second));
  }
  return fields;
}

Fields copy_of(const trt::FieldList& list) {
  Fields fields;
  for (std::int32_t index = 0; index < list.count; ++index) {
    const trt::Field& field = list.fields[index];
    if (field.name == nullptr || field.length < 0 || (field.data == nullptr && field.length > 0)) {
      find_fault("field " + std::to_string(index) + " has no name, no data or a negative length",
                 {Job::round_trip, "every field to serialize has a name and its data",
                  "point each field at a member of the plugin, and give its number of elements"});
    }
    const auto* data = static_cast<const char*>(field.data);
    fields.push_back({field.name, field.type, field.length, {data, data + field.length * element_bytes(field.type)}});
  }
  return fields;
}

Loan::Loan(const Fields& fields) : pages_(loan_size(fields)) {
  std::byte* end = pages_.bytes().data() + pages_.bytes().size();
  const auto place = [&](const void* data, std::size_t size, std::size_t room) {
    end -= room;
    if (size != 0) std::memcpy(end, data, size);
    return end;
  };
  const auto place_text = [&](std::string_view text) {
    return reinterpret_cast<const char*>(place(text.data(), text.size(), round_up(text.size() + 1, field_alignment)));
  };

  std::vector<trt::Field> lent(fields.size());
  for (std::size_t index = fields.size(); index-- > 0;) {
    const OwnedField& field = fields[index];
    const void* data = place(field.data.data(), field.data.size(), room_for(field, fields));
    lent[index] = {place_text(field.name), data, field.type, field.length};
  }
  layer_name_ = place_text(layer);
  end -= reinterpret_cast<std::uintptr_t>(end) % field_alignment;
  const std::size_t array_bytes = lent.size() * sizeof(trt::Field);
  const trt::FieldList list{static_cast<std::int32_t>(lent.size()),
                            reinterpret_cast<const trt::Field*>(place(lent.data(), array_bytes, array_bytes))};
  list_ = reinterpret_cast<const trt::FieldList*>(place(&list, sizeof list, sizeof list));
}

}  // namespace opgraft::check
