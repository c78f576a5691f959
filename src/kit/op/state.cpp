// An instance as bytes, as engines store it. Little-endian; a text is its u32 length and then its bytes:
//
//   "OPGR", u32 format, text domain, text name, u32 version, u32 attribute count
//   for each attribute: text name, u32 type, u32 element count, the elements (i64, f32 or text)
//
// Attributes go by name, so an operator can gain one with a default and still read its older engines.
#include <bit>
#include <cstring>
#include <utility>

#include "kit/op/instance.hpp"
#include "kit/op/refuse.hpp"

namespace opgraft::op {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::string_view magic = "OPGR";
constexpr std::uint32_t format_version = 1;

class Writer {
 public:
  template <class Number>
  void put(Number number) {
    bytes_.append(reinterpret_cast<const char*>(&number), sizeof(number));
  }
  void put(const std::string& text) {
    put_count(text.size());
    bytes_ += text;
  }
  void put_count(std::size_t count) { put(static_cast<std::uint32_t>(count)); }

  std::string take() { return std::move(bytes_); }

 private:
  std::string bytes_{magic};
};

class Reader {
 public:
  explicit Reader(std::string_view bytes) : rest_(bytes) {}

  template <class T>
  T get() {
    if constexpr (std::is_same_v<T, std::string>) {
      return std::string(take(get<std::uint32_t>()));
    } else {
      T number;
      std::memcpy(&number, take(sizeof(T)).data(), sizeof(T));
      return number;
    }
  }

  Value get_value() {
    switch (get<Type>()) {
      case Type::int64: return get_list<Ints>();
      case Type::float32: return get_list<Floats>();
      case Type::string: return get_list<Strings>();
      default: refuse("holds an attribute of an unknown type");
    }
  }

  std::size_t remaining() const { return rest_.size(); }

 private:
  std::string_view take(std::size_t size) {
    if (size > rest_.size()) refuse("is cut short");
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return taken;
  }

  /// Grows as elements arrive, so that a false count allocates nothing.
  template <class List>
  List get_list() {
    List list;
    for (auto count = get<std::uint32_t>(); count > 0; --count) list.push_back(get<typename List::value_type>());
    return list;
  }

  std::string_view rest_;
};

Attributes read_attributes(const Operator& op, std::string_view bytes) {
  if (!bytes.starts_with(magic)) refuse("was not written by opgraft");
  Reader reader(bytes.substr(magic.size()));
  const auto format = reader.get<std::uint32_t>();
  if (format != format_version)
    refuse("has format ", format, " and this opgraft reads ", format_version, "; upgrade it");

  const auto domain = reader.get<std::string>();
  const auto name = reader.get<std::string>();
  const auto version = reader.get<std::uint32_t>();
  if (domain != op.domain() || name != op.name() || std::cmp_not_equal(version, op.version())) {
    refuse("belongs to version ", version, " of ", domain, "::", name);
  }

  Attributes attributes;
  for (auto count = reader.get<std::uint32_t>(); count > 0; --count) {
    const auto key = reader.get<std::string>();
    if (op.find_attribute(key) == nullptr) refuse("sets '", key, "', an attribute that this build does not have");
    attributes[key] = reader.get_value();
  }
  if (reader.remaining() > 0) refuse("has ", reader.remaining(), " bytes too many");
  return attributes;
}

}  // namespace

std::string Instance::serialize() const {
  Writer writer;
  writer.put(format_version);
  writer.put(op().domain());
  writer.put(op().name());
  writer.put_count(op().version());
  writer.put_count(op().attributes().size());
  for (const opgraft_attribute& attribute : op().attributes()) {
    writer.put(std::string(attribute.name));
    writer.put(attribute.type);
    const auto put_list = [&](const auto& list) {
      writer.put_count(list.size());
      for (const auto& element : list) writer.put(element);
    };
    std::visit(put_list, attributes().at(attribute.name));
  }
  return writer.take();
}

Instance Instance::deserialize(Operator op, std::string_view bytes) {
  Attributes attributes;
  try {
    attributes = read_attributes(op, bytes);
  } catch (const Error& error) {
    refuse(op.name(), ": its saved state ", error.what());
  }
  return {op, attributes};
}

std::vector<SavedName> saved_names(std::string_view bytes) {
  std::vector<SavedName> names;
  for (auto at = bytes.find(magic); at != std::string_view::npos; at = bytes.find(magic, at + 1)) {
    try {
      Reader reader(bytes.substr(at + magic.size()));
      if (reader.get<std::uint32_t>() != format_version) continue;
      names.push_back({reader.get<std::string>(), reader.get<std::string>()});
    } catch (const Error&) {
      continue;  // The letters were there by chance.
    }
  }
  return names;
}

}  // namespace opgraft::op
