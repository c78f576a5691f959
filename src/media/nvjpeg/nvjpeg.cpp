#include "media/nvjpeg/nvjpeg.hpp"

#include <dlfcn.h>

#include <array>
#include <map>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

#include "base/fail.hpp"
#include "base/locate.hpp"
#include "runtime/cuda/wait.hpp"

namespace opgraft::nvjpeg {

/// nvjpegImage_t.
struct Planes {
  std::array<std::byte*, 4> data;
  std::array<std::size_t, 4> pitch;
};

/// The same in CUDA 11, 12 and 13. Each returns 0 for success.
struct Functions {
  int (*create)(int backend, void* allocator, void* pinned_allocator, unsigned flags, nvjpegHandle** handle);
  int (*create_state)(nvjpegHandle*, nvjpegJpegState**);
  int (*destroy_state)(nvjpegJpegState*);
  int (*create_header)(nvjpegHandle*, nvjpegJpegStream**);
  int (*destroy_header)(nvjpegJpegStream*);
  int (*parse_header)(nvjpegHandle*, const char* file, std::size_t size, nvjpegJpegStream*);
  int (*batch_refuses)(nvjpegHandle*, nvjpegJpegStream*, int* refuses);
  int (*start_batches)(nvjpegHandle*, nvjpegJpegState*, int batch, int threads, int format);
  int (*decode_batch)(nvjpegHandle*, nvjpegJpegState*, const char* const* files, const std::size_t* sizes, Planes*,
                      cuda::StreamHandle);
};

namespace {

constexpr int cuda_backend = 2;
constexpr int hardware_backend = 3;
constexpr int interleaved_rgb = 5;
constexpr unsigned strict_bitstream = 1U << 2U;
constexpr unsigned interpolate_colour = 1U << 5U;  // As libjpeg does. Older releases lack it.

std::optional<Functions> load_nvjpeg(int cuda_major) {
  const std::string name = fmt::format("libnvjpeg.so.{}", cuda_major);
  const auto found = find_library({"", {"nvidia/cu13/lib", "nvidia/nvjpeg/lib"}, {name}});
  void* library = dlopen(found.value_or("/usr/local/cuda/lib64/" + name).c_str(), RTLD_LAZY | RTLD_LOCAL);
  if (library == nullptr) return std::nullopt;
  Functions api{};
  bool whole = true;
  const auto load = [&]<class Function>(Function& function, const char* symbol) {
    function = reinterpret_cast<Function>(dlsym(library, symbol));
    whole &= function != nullptr;
  };
  load(api.create, "nvjpegCreateEx");
  load(api.create_state, "nvjpegJpegStateCreate");
  load(api.destroy_state, "nvjpegJpegStateDestroy");
  load(api.create_header, "nvjpegJpegStreamCreate");
  load(api.destroy_header, "nvjpegJpegStreamDestroy");
  load(api.parse_header, "nvjpegJpegStreamParseHeader");
  load(api.batch_refuses, "nvjpegDecodeBatchedSupported");
  load(api.start_batches, "nvjpegDecodeBatchedInitialize");
  load(api.decode_batch, "nvjpegDecodeBatched");
  return whole ? std::optional(api) : std::nullopt;
}

/// The newest that the driver can run.
const Functions* functions_for(int driver_version) {
  static const std::optional<Functions> api = [&] {
    std::optional<Functions> loaded;
    for (int major = std::min(driver_version / 1000, 13); major >= 11 && !loaded; --major) loaded = load_nvjpeg(major);
    return loaded;
  }();
  if (!api) {
    fail("decoding on the GPU needs nvJPEG, which is not installed: run 'pip install nvidia-nvjpeg{}'",
         driver_version >= 13000 ? "" : fmt::format("-cu{}", driver_version / 1000));
  }
  return &*api;
}

}  // namespace

const Library& library() {
  // A handle is slow to make, and is kept until the process ends.
  static std::mutex mutex;
  static std::map<int, Library> by_device;
  const cuda::DeviceInfo device = cuda::current_device();
  const std::scoped_lock lock(mutex);
  if (const auto found = by_device.find(device.index); found != by_device.end()) return found->second;
  const Functions* api = functions_for(device.driver_version);
  int status = 0;
  for (const int backend : {hardware_backend, cuda_backend}) {
    for (const unsigned flags : {strict_bitstream | interpolate_colour, strict_bitstream}) {
      nvjpegHandle* handle = nullptr;
      status = api->create(backend, nullptr, nullptr, flags, &handle);
      if (status == 0) return by_device[device.index] = {api, handle, device.index, backend == hardware_backend};
    }
  }
  fail("the installed nvJPEG does not start on the {} (status {})", device.name, status);
}

Decoder::Decoder(const Library& library) : library_(library) {
  if (library.api->create_header(library.handle, &header_) != 0) fail("cannot start an nvJPEG decoder");
}

Decoder::~Decoder() {
  if (state_ != nullptr) library_.api->destroy_state(state_);
  library_.api->destroy_header(header_);
}

bool Decoder::supports(std::string_view file) {
  int refuses = 1;
  return library_.api->parse_header(library_.handle, file.data(), file.size(), header_) == 0 &&
         library_.api->batch_refuses(library_.handle, header_, &refuses) == 0 && refuses == 0;
}

bool Decoder::decode(std::span<const Job> jobs) {
  if (jobs.empty()) return true;
  std::vector<const char*> files;
  std::vector<std::size_t> sizes;
  std::vector<Planes> outputs;
  for (const Job& job : jobs) {
    files.push_back(job.file.data());
    sizes.push_back(job.file.size());
    outputs.push_back({.data = {job.pixels}, .pitch = {std::size_t{3} * job.width}});
  }
  const Functions& api = *library_.api;
  if (state_ == nullptr && api.create_state(library_.handle, &state_) != 0) return false;
  const bool decoded =
      (std::exchange(batch_, jobs.size()) == jobs.size() ||
       api.start_batches(library_.handle, state_, static_cast<int>(jobs.size()), 1, interleaved_rgb) == 0) &&
      api.decode_batch(library_.handle, state_, files.data(), sizes.data(), outputs.data(), stream_.get()) == 0;
  cuda::sleep_until_done(stream_.get());
  if (!decoded) {
    // A state that has failed may hold half a batch.
    api.destroy_state(std::exchange(state_, nullptr));
    batch_ = 0;
  }
  return decoded;
}

std::shared_ptr<Decoder> borrow_decoder(const Library& library) {
  struct Idle {
    std::mutex mutex;
    std::multimap<int, std::unique_ptr<Decoder>> by_device;
  };
  static Idle& idle = *new Idle;  // Never destroyed, since CUDA may have ended by then.
  const auto give_back = [device = library.device](Decoder* used) {
    std::unique_ptr<Decoder> owned(used);
    const std::scoped_lock lock(idle.mutex);
    if (idle.by_device.count(device) < hardware_decoders) idle.by_device.emplace(device, std::move(owned));
  };
  std::unique_lock lock(idle.mutex);
  auto kept = idle.by_device.extract(library.device);
  lock.unlock();
  return {kept ? kept.mapped().release() : new Decoder(library), give_back};
}

}  // namespace opgraft::nvjpeg
