// The entry point that ONNX Runtime calls for each SessionOptions that the library is added to.
#include <algorithm>
#include <charconv>
#include <mutex>
#include <optional>
#include <string_view>

#include "kit/hosts/onnxruntime/custom_op.hpp"

namespace opgraft::hosts::onnxruntime {
namespace {

/// The x of "1.x.y", which is also the newest API that it has. Asking for a newer one would print an error.
std::uint32_t release_of(const OrtApiBase& base) {
  const std::string_view version = base.GetVersionString();
  std::uint32_t minor = UINT32_MAX;
  if (version.starts_with("1.")) std::from_chars(version.data() + 2, version.data() + version.size(), minor);
  return minor;
}

/// Sessions outlive their options and never say when they are done, so all this lasts as long as the process.
struct Registry {
  std::mutex mutex;
  std::map<const OrtApiBase*, Catalog> catalogs;
  std::vector<OrtCustomOpDomain*> domains;
};

/// Notes that every opgraft library reads and writes in the options. Their keys and values are a stable interface.
class Notes {
 public:
  Notes(const Api& api, OrtSessionOptions& options) : api_(api), options_(options) {}

  std::optional<std::uintptr_t> get(const std::string& key) const {
    std::string text(32, '\0');
    std::size_t size = text.size();
    if (!api_.succeeds(api_->GetSessionConfigEntry(&options_, key.c_str(), text.data(), &size))) return std::nullopt;
    return std::stoull(text);
  }
  void set(const std::string& key, std::uintptr_t value) const {
    api_.check(api_->AddSessionConfigEntry(&options_, key.c_str(), std::to_string(value).c_str()));
  }

 private:
  const Api& api_;
  OrtSessionOptions& options_;
};

/// A session refuses two domain objects of one name, so a later library adds to the first one's.
OrtCustomOpDomain* domain_for(const Api& api, OrtSessionOptions& options, const std::string& name, Registry& registry) {
  const Notes notes(api, options);
  const std::string key = "opgraft.domain." + name;
  if (const auto address = notes.get(key)) return reinterpret_cast<OrtCustomOpDomain*>(*address);

  OrtCustomOpDomain*& domain = registry.domains.emplace_back();
  api.check(api->CreateCustomOpDomain(name.c_str(), &domain));
  api.check(api->AddCustomOpDomain(&options, domain));
  notes.set(key, reinterpret_cast<std::uintptr_t>(domain));
  return domain;
}

void register_operators(const Api& api, const OrtApiBase& base, OrtSessionOptions& options) {
  static Registry& registry = *new Registry;
  const std::scoped_lock lock(registry.mutex);
  if (!registry.catalogs.contains(&base)) registry.catalogs.emplace(&base, make_catalog(api));

  const Notes notes(api, options);
  for (const auto& [name, kernels] : registry.catalogs.at(&base)) {
    // The first to bring a name keeps it, as in TensorRT. Adding a library twice is then harmless.
    const std::string key = "opgraft.operator." + name.domain + "::" + name.name;
    if (notes.get(key)) continue;
    notes.set(key, 1);
    OrtCustomOpDomain* domain = domain_for(api, options, name.domain, registry);
    for (const CustomOp& kernel : kernels) api.check(api->CustomOpDomain_Add(domain, &kernel));
  }
}

}  // namespace
}  // namespace opgraft::hosts::onnxruntime

extern "C" [[gnu::visibility("default")]] OrtStatus* RegisterCustomOps(OrtSessionOptions* options,
                                                                       const OrtApiBase* base) {
  using namespace opgraft::hosts::onnxruntime;
  const std::uint32_t release = release_of(*base);
  if (release < oldest_api) {
    return base->GetApi(1)->CreateStatus(ORT_FAIL, "opgraft's operators need ONNX Runtime 1.18 or newer");
  }
  const Api api(*base->GetApi(std::min<std::uint32_t>(release, ORT_API_VERSION)), release);
  return api.guard([&] { register_operators(api, *base, *options); });
}
