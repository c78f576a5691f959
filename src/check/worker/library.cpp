#include "check/worker/library.hpp"

#include <dlfcn.h>

#include "base/fail.hpp"
#include "base/locate.hpp"
#include "check/worker/placeholder.hpp"
#include "check/worker/registry.hpp"
#include "opgraft/descriptor.h"
#include "tensorrt/abi/symbols.hpp"

namespace opgraft::check {
namespace {

std::filesystem::path file_holding(const void* address) {
  Dl_info info{};
  return address != nullptr && dladdr(address, &info) != 0 ? info.dli_fname : "";
}

const auto& list_function(trt::Major major) {
  return major == trt::Major::v8 ? trt::symbol::creators_for_8 : trt::symbol::creators;
}

}  // namespace

Library::Library(const Task& task) : major_(task.major), path_(task.library) {
  play_tensorrt(major_);
  std::string provided;
  while (true) {
    begin_call(Job::discoverable, "dlopen");
    handle_ = dlopen(path_.c_str(), RTLD_LAZY | RTLD_LOCAL);
    const std::string error = handle_ == nullptr ? dlerror() : "";
    end_call();
    if (handle_ != nullptr) return;

    const std::string missing = error.substr(0, error.find(": cannot open shared object file"));
    const bool nvidias = missing.starts_with("libnv") || missing.starts_with("libcu");
    if (missing == error || missing == provided || !nvidias) {
      give_up(error + (placeholders_.empty() ? "" : "; " + placeholders_.back() + " is not on the library path"));
    }
    provide(provided = missing);
  }
}

void Library::provide(const std::string& soname) {
  for (const std::filesystem::path& packages : site_packages()) {
    for (const char* folder : {"tensorrt_libs", "tensorrt_lean_libs", "tensorrt", "nvidia/cu13/lib",
                               "nvidia/cuda_runtime/lib", "nvidia/cublas/lib", "nvidia/cudnn/lib"}) {
      if (dlopen((packages / folder / soname).c_str(), RTLD_LAZY) != nullptr) return;
    }
  }
  load_placeholder(soname);
  placeholders_.push_back(soname);
}

bool Library::exports(const char* symbol) const { return file_holding(dlsym(handle_, symbol)) == path_; }

bool Library::is_opgrafts() const { return exports(OPGRAFT_LIBRARY_SYMBOL); }

// A library that links NVIDIA's plugins brings their registrations with it.
bool Library::belongs_to_tensorrt(const void* creator) const {
  const std::filesystem::path file = file_holding(*static_cast<const void* const*>(creator));
  return file != path_ && file.filename().string().starts_with("libnvinfer");
}

Creators Library::registered() const {
  Creators found;
  for (const Registration& entry : registrations()) {
    if (belongs_to_tensorrt(entry.creator)) continue;
    if (std::shared_ptr<Creator> creator = Creator::of(major_, entry.creator)) {
      found.push_back({creator->identity(), creator, entry.creator});
      found.back().identity.name_space = entry.name_space;
    }
  }
  return found;
}

const char* Library::entry_point() const { return list_function(major_).name; }

Creators Library::listed() const {
  if (exports(trt::symbol::set_logger_finder.name)) {
    begin_call(Job::entry_points, trt::symbol::set_logger_finder.name);
    trt::symbol::set_logger_finder.in(handle_)(logger_finder());
    end_call();
  }
  std::int32_t count = 0;
  begin_call(Job::entry_points, entry_point());
  void* const* objects = list_function(major_).in(handle_)(count);
  end_call(std::to_string(count));

  Creators found;
  for (std::int32_t index = 0; objects != nullptr && index < count; ++index) {
    if (std::shared_ptr<Creator> creator = Creator::of(major_, objects[index])) {
      found.push_back({creator->identity(), creator, objects[index]});
    }
  }
  return found;
}

Creators Library::all_creators() const {
  if (exports(trt::symbol::register_stock_plugins.name)) {
    begin_call(Job::discoverable, trt::symbol::register_stock_plugins.name);
    trt::symbol::register_stock_plugins.in(handle_)(logger(), "");
    end_call();
  }
  Creators found = registered();
  for (const FoundCreator& other : exports(entry_point()) ? listed() : Creators()) {
    const bool known =
        std::ranges::any_of(found, [&](const FoundCreator& entry) { return entry.object == other.object; });
    if (!known && find_creator(found, other.identity) == nullptr) found.push_back(other);
  }
  return found;
}

bool Library::can_run_on_cpu() const { return exports(trt::symbol::opgraft_run_on_cpu.name); }

void Library::run_on_cpu() const { trt::symbol::opgraft_run_on_cpu.in(handle_)(); }

const FoundCreator* find_creator(const Creators& creators, const Identity& identity) {
  const auto found = std::ranges::find(creators, identity, &FoundCreator::identity);
  return found == creators.end() ? nullptr : &*found;
}

std::string to_string(const Identity& identity) {
  return fmt::format(R"("{}", version "{}", namespace "{}")", identity.name, identity.version, identity.name_space);
}

}  // namespace opgraft::check
