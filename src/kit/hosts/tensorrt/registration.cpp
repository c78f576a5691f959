// Puts a library's operators into TensorRT's registry, whichever way the library is loaded: by dlopen or LD_PRELOAD
// (trtexec, Triton, ctypes), by the registry's loadLibrary, or by a call once TensorRT is there.
#include <algorithm>
#include <cstdlib>
#include <deque>
#include <map>
#include <mutex>
#include <set>
#include <string_view>

#include "kit/hosts/tensorrt/adapters.hpp"
#include "kit/hosts/tensorrt/layer.hpp"
#include "kit/hosts/tensorrt/report.hpp"
#include "tensorrt/abi/loaded.hpp"
#include "tensorrt/abi/stock_plugins.hpp"

namespace opgraft::trt {
namespace {

/// One generation's creators: an entry and a creator for each name.
struct Catalogue {
  std::deque<Entry> entries;
  std::vector<void*> creators;
  /// For loadLibrary, the last version of each name. deregisterLibrary would leave the others half removed and their
  /// names taken, so they stay as the library's constructor registered them.
  std::vector<void*> loadable;

  explicit Catalogue(Major major) {
    for (const op::Operator& op : op::operators_of(op::this_library())) {
      for (const op::Name& name : op.tensorrt_names(static_cast<int>(major))) {
        // Taking a stock name would let one implementation read an engine that the other wrote.
        if (name.domain.empty() && is_stock_plugin(major, name.name)) continue;
        const Entry& entry = entries.emplace_back(major, op, name);
        creators.push_back(major == Major::v8 ? static_cast<void*>(make_creator_v2(entry).release())
                                              : static_cast<void*>(make_creator_v3(entry).release()));
      }
    }
    std::set<std::pair<std::string_view, std::string_view>> seen;
    for (std::size_t i = entries.size(); i-- > 0;) {
      if (seen.emplace(entries[i].name_space(), entries[i].name()).second)
        loadable.insert(loadable.begin(), creators[i]);
    }
  }
};

class Registrar {
 public:
  /// Never destroyed, since registries and engines may use the creators until the process ends.
  static Registrar& instance() {
    static auto* const registrar = new Registrar;
    return *registrar;
  }

  const std::vector<void*>& creators(Major major) {
    const std::lock_guard lock(mutex_);
    return catalogue(major).creators;
  }

  /// False if another library holds one of the names.
  bool add_to(const Registry& registry) {
    const std::lock_guard lock(mutex_);
    const Catalogue& ours = catalogue(registry.major());
    std::string taken;
    for (std::size_t i = 0; i < ours.creators.size(); ++i) {
      const Entry& entry = ours.entries[i];
      // Not find(), which reports an error to the host for every name that is still free.
      const std::span<void* const> present = registry.list();
      if (std::find(present.begin(), present.end(), ours.creators[i]) != present.end()) continue;
      if (registry.add(ours.creators[i], entry.name_space())) {
        added_.emplace_back(registry, ours.creators[i]);
      } else {
        taken += (taken.empty() ? "" : ", ") + std::string(entry.name());
      }
    }
    if (!taken.empty()) {
      report(registry.major(), Severity::warning, ("another library has already registered " + taken).c_str());
    }
    return taken.empty();
  }

  /// loadLibrary fails on creators that are registered already, as ours are by the time it asks for them.
  const std::vector<void*>& hand_over(Major major) {
    const std::lock_guard lock(mutex_);
    const std::vector<void*>& loadable = catalogue(major).loadable;
    std::erase_if(added_, [&](const std::pair<Registry, void*>& added) {
      const bool goes = std::find(loadable.begin(), loadable.end(), added.second) != loadable.end();
      if (goes) added.first.remove(added.second);
      return goes;
    });
    return loadable;
  }

 private:
  const Catalogue& catalogue(Major major) { return catalogues_.try_emplace(major, major).first->second; }

  std::mutex mutex_;
  std::map<Major, Catalogue> catalogues_;
  std::vector<std::pair<Registry, void*>> added_;
};

std::int32_t register_everywhere() noexcept {
  std::int32_t hosts = 0;
  bool complete = true;
  for (const LoadedTensorRt& host : loaded_tensorrts()) {
    const Registry& registry = host.registry;
    complete &= guarded(registry.major(), false, [&] { return Registrar::instance().add_to(registry); });
    ++hosts;
  }
  return complete ? hosts : -1;
}

void* const* list_creators(Major major, std::int32_t& count, decltype(&Registrar::creators) which) noexcept {
  count = 0;
  return guarded<void* const*>(major, nullptr, [&] {
    const std::vector<void*>& creators = (Registrar::instance().*which)(major);
    count = static_cast<std::int32_t>(creators.size());
    return creators.data();
  });
}

void* const* hand_over_creators(Major major, std::int32_t& count) noexcept {
  return list_creators(major, count, &Registrar::hand_over);
}

/// loadLibrary's calls do not say which TensorRT makes them.
std::optional<Major> newest_loaded() {
  const std::vector<LoadedTensorRt> hosts = loaded_tensorrts();
  return hosts.empty() ? std::nullopt : std::optional(hosts.front().registry.major());
}

bool is_preloaded() {
  const char* preloaded = std::getenv("LD_PRELOAD");
  Dl_info self{};
  if (preloaded == nullptr || dladdr(reinterpret_cast<void*>(&is_preloaded), &self) == 0) return false;
  const std::string_view path = self.dli_fname;
  return std::string_view(preloaded).find(path.substr(path.rfind('/') + 1)) != std::string_view::npos;
}

[[gnu::constructor]] void register_on_load() {
  if (register_everywhere() != 0 || !is_preloaded()) return;
  // A preloaded library starts before its host has loaded TensorRT, and gets no second chance.
  for (const Major major : majors_newest_first) {
    if (dlopen(soname("nvinfer", major).c_str(), RTLD_LAZY) != nullptr) break;
  }
  register_everywhere();
}

}  // namespace

// The signatures are those of abi/symbols.hpp.
#pragma GCC visibility push(default)
extern "C" {

void setLoggerFinder(void* finder) {
  if (const std::optional<Major> major = newest_loaded()) use_logger_finder(*major, finder);
}

void* const* getPluginCreators(std::int32_t& count) { return hand_over_creators(Major::v8, count); }

void* const* getCreators(std::int32_t& count) {
  return hand_over_creators(newest_loaded() == Major::v11 ? Major::v11 : Major::v10, count);
}

void* const* opgraft_tensorrt_creators(std::int32_t major, std::int32_t* count) {
  *count = 0;
  const std::optional<Major> known = known_major(major);
  return known ? list_creators(*known, *count, &Registrar::creators) : nullptr;
}

std::int32_t opgraft_register_tensorrt() { return register_everywhere(); }

void opgraft_tensorrt_run_on_cpu() { run_layers_on_cpu(); }

}  // extern "C"
#pragma GCC visibility pop

}  // namespace opgraft::trt
