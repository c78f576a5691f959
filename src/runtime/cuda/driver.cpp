#include "runtime/cuda/driver.hpp"

#include <dlfcn.h>

#include <array>
#include <string>

#include "base/fail.hpp"
#include "runtime/cuda/device_scope.hpp"

namespace opgraft::cuda {
namespace {

constexpr int compute_capability_major = 75;
constexpr int compute_capability_minor = 76;

Driver load_functions(void* library) {
  Driver api{};
  const auto load = [&]<class Function>(Function& function, const char* name) {
    function = reinterpret_cast<Function>(dlsym(library, name));
    if (function == nullptr) fail("the NVIDIA driver lacks {}; opgraft needs one for CUDA 11.4 or newer", name);
  };
  load(api.init, "cuInit");
  load(api.error_text, "cuGetErrorString");
  load(api.version, "cuDriverGetVersion");
  load(api.device_count, "cuDeviceGetCount");
  load(api.device_at, "cuDeviceGet");
  load(api.device_name, "cuDeviceGetName");
  load(api.device_attribute, "cuDeviceGetAttribute");
  load(api.retain_primary_context, "cuDevicePrimaryCtxRetain");
  load(api.current_context, "cuCtxGetCurrent");
  load(api.set_context, "cuCtxSetCurrent");
  load(api.context_device, "cuCtxGetDevice");
  load(api.synchronize_context, "cuCtxSynchronize");
  load(api.allocate, "cuMemAlloc_v2");
  load(api.free, "cuMemFree_v2");
  load(api.allocate_pinned, "cuMemHostAlloc");
  load(api.free_pinned, "cuMemFreeHost");
  load(api.pointer_attribute, "cuPointerGetAttribute");
  load(api.copy, "cuMemcpyAsync");
  load(api.copy_rows, "cuMemcpy2DAsync_v2");
  load(api.fill, "cuMemsetD8Async");
  load(api.create_stream, "cuStreamCreate");
  load(api.destroy_stream, "cuStreamDestroy_v2");
  load(api.synchronize_stream, "cuStreamSynchronize");
  load(api.launch_host_function, "cuLaunchHostFunc");
  load(api.create_event, "cuEventCreate");
  load(api.destroy_event, "cuEventDestroy_v2");
  load(api.record_event, "cuEventRecord");
  load(api.wait_for_event, "cuStreamWaitEvent");
  load(api.synchronize_event, "cuEventSynchronize");
  load(api.elapsed_time, "cuEventElapsedTime");
  load(api.begin_capture, "cuStreamBeginCapture_v2");
  load(api.end_capture, "cuStreamEndCapture");
  load(api.instantiate_graph, "cuGraphInstantiateWithFlags");
  load(api.destroy_graph, "cuGraphDestroy");
  load(api.launch_graph, "cuGraphLaunch");
  load(api.destroy_executable, "cuGraphExecDestroy");
  return api;
}

std::string describe(const Driver& api, Status status) {
  const char* text = nullptr;
  api.error_text(status, &text);
  return text != nullptr ? text : fmt::format("CUDA error {}", status);
}

const Driver& started_driver() {
  static const Driver api = [] {
    void* library = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_LOCAL);
    if (library == nullptr) fail("this needs an NVIDIA GPU, but its driver (libcuda.so.1) is not installed");
    const Driver loaded = load_functions(library);
    if (const Status status = loaded.init(0)) fail("this needs an NVIDIA GPU: {}", describe(loaded, status));
    return loaded;
  }();
  return api;
}

}  // namespace

void check(Status status, std::string_view action) {
  if (status != 0) fail("cannot {}: {}", action, describe(started_driver(), status));
}

const Driver& driver() {
  const Driver& api = started_driver();
  void* context = nullptr;
  check(api.current_context(&context), "find this thread's GPU");
  if (context == nullptr) set_device(0);
  return api;
}

void require_device(int index) {
  int count = 0;
  check(started_driver().device_count(&count), "count the GPUs");
  if (index >= 0 && index < count) return;
  fail("there is no GPU {}: this process sees {}", index,
       count == 1 ? "only GPU 0" : fmt::format("GPUs 0 to {}", count - 1));
}

std::optional<int> device_holding(const void* data) {
  constexpr int device_ordinal = 9;
  int index = -1;
  const bool is_known = started_driver().pointer_attribute(&index, device_ordinal, data) == 0 && index >= 0;
  return is_known ? std::optional(index) : std::nullopt;
}

DeviceScope::DeviceScope(std::optional<int> device) {
  if (!device) return;
  const Driver& api = started_driver();
  check(api.current_context(&previous_), "find this thread's GPU");
  // A context of the caller's own on that GPU stays in use.
  if (int current = 0; previous_ == nullptr || api.context_device(&current) != 0 || current != *device) {
    set_device(*device);
  }
  entered_ = true;
}

DeviceScope::~DeviceScope() {
  if (entered_) started_driver().set_context(previous_);
}

void Home::enter_for_good() noexcept {
  try {
    closing_.emplace(device);
  } catch (const std::exception&) {
    return;  // The GPU is lost or the process is ending, so nothing is left to release.
  }
}

void set_device(int index) {
  require_device(index);
  const Driver& api = started_driver();
  int device = 0;
  void* context = nullptr;
  check(api.device_at(&device, index), "find the GPU");
  // The CUDA runtime uses this context too. It is never released, as the runtime's is not.
  check(api.retain_primary_context(&context, device), "start using the GPU");
  check(api.set_context(context), "start using the GPU");
}

bool available() {
  try {
    started_driver();
    return true;
  } catch (const Error&) {
    return false;
  }
}

DeviceInfo current_device() {
  const Driver& api = driver();
  constexpr std::string_view action = "describe the GPU";
  DeviceInfo info;
  std::array<char, 256> name{};
  int major = 0;
  int minor = 0;
  check(api.context_device(&info.index), action);
  check(api.device_name(name.data(), name.size(), info.index), action);
  check(api.device_attribute(&major, compute_capability_major, info.index), action);
  check(api.device_attribute(&minor, compute_capability_minor, info.index), action);
  check(api.version(&info.driver_version), action);
  info.name = name.data();
  info.compute_capability = major * 10 + minor;
  return info;
}

}  // namespace opgraft::cuda
