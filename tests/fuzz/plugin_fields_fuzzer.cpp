// Attributes as hosts deliver them. The input is an operator's index, then fields: an attribute's index, a type (0xFF
// for text from a command line), a length in bytes and the data.
#include <opgraft/error.hpp>

#include <cstdlib>
#include <optional>

#include "kit/op/instance.hpp"

namespace {

using namespace opgraft::op;

Attributes read_fields(const Operator& op, std::span<const std::uint8_t> rest) {
  Attributes attributes;
  while (rest.size() >= 3 && rest.size() >= 3U + rest[2] && !op.attributes().empty()) {
    const opgraft_attribute& attribute = op.attributes()[rest[0] % op.attributes().size()];
    const Type type{rest[1]};
    // A copy of its own, so that a read past the field is seen.
    const std::vector<char> field(rest.begin() + 3, rest.begin() + 3 + rest[2]);
    const std::size_t element = type == Type::none ? 4 : std::max<std::size_t>(size_of(type), 1);
    attributes[attribute.name] = rest[1] == 0xFF ? parse_value(attribute, {field.data(), field.size()})
                                                 : read_value(attribute, type, field.data(), field.size() / element);
    rest = rest.subspan(3 + field.size());
  }
  return attributes;
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const std::vector<Operator> operators = operators_of(this_library());
  if (operators.empty()) std::abort();
  if (size == 0) return 0;

  const Operator& op = operators[data[0] % operators.size()];
  std::optional<Instance> instance;
  try {
    instance.emplace(op, read_fields(op, {data + 1, size - 1}));
  } catch (const opgraft::Error&) {
    return 0;
  }
  const std::string saved = instance->serialize();
  if (Instance::deserialize(op, saved).serialize() != saved) std::abort();
  return 0;
}
