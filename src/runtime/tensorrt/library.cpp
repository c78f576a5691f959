#include "runtime/tensorrt/library.hpp"

#include <mutex>
#include <set>

#include "base/fail.hpp"
#include "base/locate.hpp"
#include "opgraft/engine.hpp"
#include "registry/tensorrt.hpp"
#include "runtime/tensorrt/log.hpp"
#include "tensorrt/abi/plan.hpp"

namespace opgraft {
namespace trt {
namespace fs = std::filesystem;
namespace {

constexpr std::string_view supported = "opgraft supports TensorRT 8.5, 8.6, 10 and 11";

/// pip's package for the driver at hand. The plain name means CUDA 13.
std::string pip_package(std::string_view name = "tensorrt") {
  const int cuda_major = cuda::available() ? cuda::current_device().driver_version / 1000 : 13;
  return cuda_major < 13 ? fmt::format("{}-cu{}", name, cuda_major) : std::string(name);
}

/// No function tells which CUDA a TensorRT was built for, so only its failure to start shows a driver that is too old.
[[noreturn]] void fail_to_start(const TensorRt& tensorrt, std::string_view part, const std::string& error) {
  if (error.find("initialization failure with error: 35") == std::string::npos) {
    fail("TensorRT {} cannot start its {}: {}", tensorrt.version().text(), part, error);
  }
  const int driver = cuda::current_device().driver_version;
  fail(
      "{} needs a newer driver than this one, which supports CUDA {}.{}: replace that TensorRT by `pip install {}`, or "
      "update the package cuda-drivers",
      tensorrt.path().string(), driver / 1000, driver % 1000 / 10,
      pip_package(tensorrt.has_builder() ? "tensorrt" : "tensorrt-lean"));
}

fs::path find_tensorrt() {
  LibraryQuery query{"OPGRAFT_TENSORRT", {"tensorrt_libs", "tensorrt", "tensorrt_lean_libs"}, {}};
  for (const char* stem : {"nvinfer", "nvinfer_lean"}) {
    for (const Major major : majors_newest_first) query.names.push_back(soname(stem, major));
  }
  // Other generations are looked for too, so that they are refused by name.
  query.names.insert(query.names.end(), {"libnvinfer.so", "libnvinfer.so.9", "libnvinfer.so.7"});
  const std::optional<fs::path> path = find_library(query);
  if (!path) {
    fail("TensorRT is not installed: run `pip install {}`, or set OPGRAFT_TENSORRT to the folder of libnvinfer",
         pip_package());
  }
  return *path;
}

LoadedTensorRt load_tensorrt() {
  if (const std::vector<LoadedTensorRt> present = loaded_tensorrts(); !present.empty()) return present.front();
  const fs::path path = find_tensorrt();
  void* library = dlopen(path.c_str(), RTLD_LAZY | RTLD_LOCAL);
  if (library == nullptr) fail("cannot load TensorRT: {}", dlerror());
  if (const std::optional<LoadedTensorRt> loaded = as_tensorrt(library)) return *loaded;
  auto* const library_version = symbol::library_version.in(library);
  if (library_version == nullptr) fail("{} is not TensorRT's library", path.string());
  fail("{} is TensorRT {}, but {}", path.string(), Version::decode(library_version()).text(), supported);
}

/// Most hand-written libraries register themselves when they are opened; the others wait for the registry's call.
void load_hand_written(const TensorRt& tensorrt, const OperatorLibrary& library) {
  auto* const list = exported(library, tensorrt.major() == Major::v8 ? symbol::creators_for_8 : symbol::creators);
  if (list == nullptr || tensorrt.version() < release_8_6) return;
  std::int32_t count = 0;
  void* const* creators = list(count);
  const std::span<void* const> registered = tensorrt.registry().list();
  if (count <= 0 || std::find(registered.begin(), registered.end(), creators[0]) != registered.end()) return;
  const LogScope log;
  if (tensorrt.registry().load_library(library.path().c_str()) == nullptr) {
    warn("TensorRT's registry did not take {}: {}", library.path().string(), log.error());
  }
}

}  // namespace

TensorRt::TensorRt(const LoadedTensorRt& loaded) : loaded_(loaded) {
  Dl_info file{};
  if (dladdr(reinterpret_cast<void*>(symbol::library_version.in(loaded.library)), &file) != 0) path_ = file.dli_fname;
  if (version() < first_supported(major())) {
    fail("{} is TensorRT {}, but {}", path_.string(), version().text(), supported);
  }
}

const TensorRt& TensorRt::get() {
  static const TensorRt tensorrt(load_tensorrt());
  return tensorrt;
}

void* TensorRt::open_companion(std::string_view stem) const {
  const std::string name = soname(stem, major());
  const fs::path beside = path_.parent_path() / name;
  return dlopen(fs::exists(beside) ? beside.c_str() : name.c_str(), RTLD_LAZY | RTLD_LOCAL);
}

void TensorRt::register_stock_plugins() const {
  // The lean runtimes come without them, and an engine that uses none still loads.
  void* library = open_companion("nvinfer_plugin");
  if (library == nullptr) return;
  if (auto* const register_all = symbol::register_stock_plugins.in(library)) register_all(logger(major()), "");
}

void TensorRt::load_plugins(std::span<const fs::path> plugins) const {
  static std::mutex mutex;
  static std::set<fs::path> loaded;
  const std::lock_guard lock(mutex);
  if (loaded.empty()) register_stock_plugins();
  for (const OperatorLibrary& library : OperatorLibrary::builtin_and(plugins)) {
    if (loaded.contains(library.path())) continue;
    LogScope log;
    if (!register_with_tensorrt(library)) load_hand_written(*this, library);
    log.pass_on_warnings();
    loaded.insert(library.path());
  }
}

bool TensorRt::has_cublas_lt() const {
  void* plugins = open_companion("nvinfer_plugin");
  return plugins != nullptr && dlsym(plugins, "cublasLtGetProperty") != nullptr;
}

void TensorRt::require_builder() const {
  if (has_builder()) return;
  fail("{} is TensorRT's lean runtime, which cannot build engines: run `pip install {}`", path_.string(),
       pip_package());
}

void* TensorRt::parser_library() const {
  void* library = open_companion("nvonnxparser");
  if (library == nullptr) fail("cannot load TensorRT's ONNX parser: {}", dlerror());
  return library;
}

OwnedHandle TensorRt::create_builder() const {
  require_builder();
  cuda::current_device();
  const LogScope log;
  OwnedHandle builder({major(), symbol::create_builder.in(loaded_.library)(logger(major()), version().encode())});
  if (!builder) fail_to_start(*this, "builder", log.error());
  return builder;
}

OwnedHandle TensorRt::create_runtime() const {
  cuda::current_device();
  const LogScope log;
  OwnedHandle runtime({major(), symbol::create_runtime.in(loaded_.library)(logger(major()), version().encode())});
  if (!runtime) fail_to_start(*this, "runtime", log.error());
  return runtime;
}

}  // namespace trt

std::string tensorrt_version() { return trt::TensorRt::get().version().text(); }

}  // namespace opgraft
