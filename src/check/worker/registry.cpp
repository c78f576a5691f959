#include "check/worker/registry.hpp"

#include <algorithm>
#include <array>
#include <cstdio>
#include <string_view>

#include "tensorrt/abi/callbacks.hpp"
#include "tensorrt/abi/plugin_v2.hpp"
#include "tensorrt/abi/plugin_v3.hpp"
#include "tensorrt/abi/registry.hpp"

namespace opgraft::check {
namespace {

trt::Major played = trt::Major::v8;
std::vector<Registration> registered;

template <trt::Major M>
class Logger final : public trt::Logger<M> {
 public:
  void log(trt::Severity severity, const char* message) noexcept override {
    if (severity <= trt::Severity::warning && message != nullptr) std::fprintf(stderr, "%s\n", message);
  }
};

template <trt::Major M>
class LoggerFinder final : public trt::LoggerFinder<M> {
 public:
  trt::Logger<M>* find() noexcept override { return static_cast<trt::Logger<M>*>(logger()); }
};

/// Calls `use` with the creator as its own type, unless it is of an unknown kind.
template <class Use>
void with_creator(void* creator, Use use) {
  const std::string_view kind =
      played == trt::Major::v8 ? trt::creator_v2_kind : static_cast<trt::Versioned*>(creator)->interface_info().kind;
  if (kind == trt::creator_v3_kind) use(*static_cast<trt::CreatorV3*>(creator));
  if (kind == trt::creator_v2_kind) {
    trt::visit(played, [&]<trt::Major M>() { use(*static_cast<trt::CreatorV2<M>*>(creator)); });
  }
}

void* find(void* /*self*/, const char* name, const char* version, const char* name_space) {
  for (const Registration& entry : registered) {
    bool same = false;
    with_creator(entry.creator, [&](const auto& creator) {
      same = std::string_view(creator.name()) == name && std::string_view(creator.version()) == version;
    });
    if (same && entry.name_space == name_space) return entry.creator;
  }
  return nullptr;
}

// Like the real ones, it does not tell the creator its namespace.
bool add(void* self, void* creator, const char* name_space) {
  bool taken = false;
  with_creator(creator,
               [&](const auto& typed) { taken = find(self, typed.name(), typed.version(), name_space) != nullptr; });
  if (!taken) registered.push_back({creator, name_space});
  return !taken;
}

bool remove(void* /*self*/, void* creator) {
  return std::erase_if(registered, [&](const Registration& entry) { return entry.creator == creator; }) != 0;
}

void* const* list(void* /*self*/, std::int32_t* count) {
  static std::vector<void*> creators;
  creators.clear();
  for (const Registration& entry : registered) creators.push_back(entry.creator);
  *count = static_cast<std::int32_t>(creators.size());
  return creators.data();
}

void* nothing() { return nullptr; }

/// A table with room for any generation's registry, and the object that points at it.
std::array<void*, 32> table;
void** registry = table.data();

template <class Result, class... Parameters>
void implement(const trt::Method<Result(Parameters...)>& method, Result (*function)(void*, Parameters...)) {
  if (method.slot.exists(played)) table.at(method.slot[played]) = reinterpret_cast<void*>(function);
}

}  // namespace

void play_tensorrt(trt::Major major) {
  played = major;
  table.fill(reinterpret_cast<void*>(nothing));
  implement(trt::registry_method::add, add);
  implement(trt::registry_method::add_v2, add);
  implement(trt::registry_method::find, find);
  implement(trt::registry_method::list, list);
  implement(trt::registry_method::remove, remove);
}

const std::vector<Registration>& registrations() { return registered; }

void* logger() {
  return trt::visit(played, []<trt::Major M>() -> void* {
    static Logger<M> instance;
    return static_cast<trt::Logger<M>*>(&instance);
  });
}

void* logger_finder() {
  return trt::visit(played, []<trt::Major M>() -> void* {
    static LoggerFinder<M> instance;
    return static_cast<trt::LoggerFinder<M>*>(&instance);
  });
}

extern "C" {
void* getPluginRegistry() { return static_cast<void*>(&registry); }
void* getLogger() { return logger(); }
std::int32_t getInferLibVersion() { return trt::first_supported(played).encode(); }
}

}  // namespace opgraft::check
