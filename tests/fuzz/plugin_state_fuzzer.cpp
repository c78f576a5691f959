// The state that an engine stores for a plugin. Whatever loads must save to bytes that load to the same.
#include <opgraft/error.hpp>

#include <cstdlib>
#include <optional>

#include "kit/op/instance.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace opgraft::op;
  static const std::vector<Operator> operators = operators_of(this_library());
  if (operators.empty()) std::abort();

  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  for (const Operator& op : operators) {
    if (bytes.find(op.name()) == std::string_view::npos) continue;
    std::optional<Instance> instance;
    try {
      instance = Instance::deserialize(op, bytes);
    } catch (const opgraft::Error&) {
      continue;
    }
    const std::string saved = instance->serialize();
    if (Instance::deserialize(op, saved).serialize() != saved) std::abort();
  }
  return 0;
}
