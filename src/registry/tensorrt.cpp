#include "registry/tensorrt.hpp"

#include <algorithm>
#include <set>
#include <string>
#include <utility>

#include "kit/op/operator.hpp"
#include "tensorrt/abi/loaded.hpp"

namespace opgraft {
namespace {

/// Names with their versions.
std::set<std::pair<op::Name, int>> plugin_names(const OperatorLibrary& library, trt::Major major) {
  std::set<std::pair<op::Name, int>> names;
  for (const opgraft_operator* descriptor : library.operators()) {
    const op::Operator op(*descriptor);
    for (op::Name& name : op.tensorrt_names(static_cast<int>(major))) names.emplace(std::move(name), op.version());
  }
  return names;
}

/// The built-in library registers itself when it is opened, which may be long before the user names another.
void make_room_for(const OperatorLibrary& library, const trt::Registry& registry) {
  const OperatorLibrary& builtin = OperatorLibrary::builtin();
  if (library.path() == builtin.path()) return;
  std::int32_t count = 0;
  void* const* creators = exported(builtin, trt::symbol::opgraft_creators)(static_cast<int>(registry.major()), &count);
  const std::set<void*> builtin_creators(creators, creators + count);
  // find() reports an error to the host for a name that is still free.
  if (std::ranges::none_of(registry.list(), [&](void* each) { return builtin_creators.contains(each); })) return;

  const auto builtin_names = plugin_names(builtin, registry.major());
  for (const auto& [name, version] : plugin_names(library, registry.major())) {
    if (!builtin_names.contains({name, version})) continue;
    void* holder = registry.find(name.name.c_str(), std::to_string(version).c_str(), name.domain.c_str());
    if (builtin_creators.contains(holder)) registry.remove(holder);
  }
}

}  // namespace

std::optional<std::int32_t> register_with_tensorrt(const OperatorLibrary& library) {
  auto* const register_operators = exported(library, trt::symbol::opgraft_register);
  if (register_operators == nullptr) return std::nullopt;
  for (const trt::LoadedTensorRt& host : trt::loaded_tensorrts()) make_room_for(library, host.registry);
  return register_operators();
}

}  // namespace opgraft
