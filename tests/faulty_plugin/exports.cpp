// Registration and entry points. Symbols are fixed at link time, so this file's fault has a library of its own.
#include <cstdlib>

#include "scale.hpp"
#include "tensorrt/abi/registry.hpp"

#pragma GCC visibility push(default)
extern "C" {
void* getPluginRegistry();
std::int32_t getInferLibVersion();
void opgraft_tensorrt_run_on_cpu() { faulty::run_on_cpu(); }
}
#pragma GCC visibility pop

namespace faulty {
namespace {

trt::Major host_major() { return trt::known_major(trt::Version::decode(getInferLibVersion()).major).value(); }

/// V3 from TensorRT 10, unless the environment variable PLUGIN_INTERFACE is V2.
void* const* list_creators(std::int32_t& count) {
  const char* interface = std::getenv("PLUGIN_INTERFACE");
  const bool v2 = host_major() == trt::Major::v8 || (interface != nullptr && std::string_view(interface) == "V2");
  static void* const creator = v2 ? creator_v2(host_major()) : creator_v3();
  count = 1;
  return &creator;
}

[[gnu::constructor]] void register_at_load() {
  if (fault("crashes_at_load")) std::abort();
  std::int32_t count = 0;
  if (!fault("unregistered")) trt::Registry(host_major(), getPluginRegistry()).add(*list_creators(count), Scale::home);
}

}  // namespace
}  // namespace faulty

#ifdef MANGLED_ENTRY_POINTS
#define ENTRY_POINT [[gnu::visibility("default")]]
#else
#define ENTRY_POINT extern "C" [[gnu::visibility("default")]]
#endif

ENTRY_POINT void setLoggerFinder(void*) {}
ENTRY_POINT void* const* getCreators(std::int32_t& count) { return faulty::list_creators(count); }
ENTRY_POINT void* const* getPluginCreators(std::int32_t& count) { return faulty::list_creators(count); }
