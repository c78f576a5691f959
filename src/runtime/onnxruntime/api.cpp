#include "runtime/onnxruntime/api.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <cstdlib>

#include "base/fail.hpp"
#include "base/locate.hpp"
#include "base/text.hpp"
#include "opgraft/cuda.hpp"

namespace opgraft::onnxruntime {
namespace {

// The first with RegisterCustomOpsLibrary_V2.
constexpr int oldest_api = 14;

constexpr const char* telemetry_switch = "ORT_DISABLE_TELEMETRY";

const OrtApi& load() {
  // It may send an event before any call could turn that off, and even the search below loads it.
  setenv(telemetry_switch, "1", /*replace=*/0);
  const auto path = find_library({.variable = "OPGRAFT_ONNXRUNTIME",
                                  .pip_folders = {"onnxruntime/capi"},
                                  .names = {"libonnxruntime.so.1", "libonnxruntime.so"}});
  if (!path) {
    fail("ONNX Runtime was not found: run 'pip install onnxruntime', or set OPGRAFT_ONNXRUNTIME to libonnxruntime.so");
  }
  void* library = dlopen(path->c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) fail("cannot load ONNX Runtime: {}", dlerror());
  const auto get_base = reinterpret_cast<decltype(&OrtGetApiBase)>(dlsym(library, "OrtGetApiBase"));
  if (get_base == nullptr) fail("{} is not ONNX Runtime", path->string());
  const OrtApi* table = get_base()->GetApi(oldest_api);
  if (table == nullptr) {
    fail("ONNX Runtime {} is older than 1.{}: run 'pip install -U onnxruntime'", get_base()->GetVersionString(),
         oldest_api);
  }
  return *table;
}

/// The CUDA provider looks for its dependencies on the system's path only, but accepts those already in the process.
void preload_cuda_from_pip() {
  for (const std::filesystem::path& site : site_packages()) {
    std::error_code absent;
    std::vector<std::filesystem::path> folders;
    for (const auto& package : std::filesystem::directory_iterator(site / "nvidia", absent)) {
      folders.push_back(package.path() / "lib");
    }
    for (const std::string_view name : {"libcudart.so.", "libcublasLt.so.", "libcublas.so.", "libnvrtc.so.",
                                        "libcurand.so.", "libcufft.so.", "libcudnn.so."}) {
      for (const std::filesystem::path& folder : folders) {
        for (const auto& file : std::filesystem::directory_iterator(folder, absent)) {
          if (file.path().filename().native().starts_with(name)) dlopen(file.path().c_str(), RTLD_LAZY | RTLD_LOCAL);
        }
      }
    }
    if (!folders.empty()) return;
  }
}

bool has_provider(std::string_view name) {
  char** names = nullptr;
  int count = 0;
  check(api().GetAvailableProviders(&names, &count));
  const bool found = std::find(names, names + count, name) != names + count;
  check(api().ReleaseAvailableProviders(names, count));
  return found;
}

}  // namespace

const OrtApi& api() {
  static const OrtApi& table = load();
  return table;
}

const OrtEnv* environment() {
  // Never released: a static Session may outlive any destructor that could do it. Failures reach the caller as
  // statuses, so logging them too would say everything twice.
  static const OrtEnv* const shared = [] {
    OrtEnv* created = nullptr;
    check(api().CreateEnv(ORT_LOGGING_LEVEL_FATAL, "opgraft", &created));
    const char* disabled = std::getenv(telemetry_switch);
    if (disabled == nullptr || std::string_view(disabled) != "0") check(api().DisableTelemetryEvents(created));
    return created;
  }();
  return shared;
}

void check(OrtStatus* status) {
  if (status == nullptr) return;
  const Owned<OrtStatus> owner(status, api().ReleaseStatus);
  std::string message(trim(api().GetErrorMessage(status)));
  std::ranges::replace(message, '\n', ' ');
  fail("ONNX Runtime: {}", message);
}

void use_cuda_provider(OrtSessionOptions* options) {
  if (!has_provider("CUDAExecutionProvider")) {
    fail("this ONNX Runtime has no CUDA provider: replace the onnxruntime package with onnxruntime-gpu");
  }
  // This also says whether it is the driver or the GPU that is missing.
  const std::string device = std::to_string(cuda::current_device().index);
  preload_cuda_from_pip();
  const auto provider = make(api().ReleaseCUDAProviderOptions, api().CreateCUDAProviderOptions);
  const char* key = "device_id";
  const char* value = device.c_str();
  check(api().UpdateCUDAProviderOptions(provider.get(), &key, &value, 1));
  check(api().SessionOptionsAppendExecutionProvider_CUDA_V2(options, provider.get()));
}

}  // namespace opgraft::onnxruntime
