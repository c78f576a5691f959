// Finds the copies of TensorRT that a process has already loaded.
#pragma once

#include <dlfcn.h>

#include <algorithm>
#include <optional>
#include <vector>

#include "tensorrt/abi/registry.hpp"
#include "tensorrt/abi/symbols.hpp"

namespace opgraft::trt {

struct LoadedTensorRt {
  void* library;  ///< For dlsym.
  Version version;
  Registry registry;
};

/// Nothing if the handle is no TensorRT, or one of a generation that this folder does not describe.
inline std::optional<LoadedTensorRt> as_tensorrt(void* library) {
  auto* const library_version = symbol::library_version.in(library);
  auto* const plugin_registry = symbol::plugin_registry.in(library);
  if (library_version == nullptr || plugin_registry == nullptr) return std::nullopt;
  const Version version = Version::decode(library_version());
  const std::optional<Major> major = known_major(version.major);
  if (!major) return std::nullopt;
  return LoadedTensorRt{library, version, Registry(*major, plugin_registry())};
}

/// Newest first. Python loads TensorRT privately, so it has to be asked for by name; a program that links it
/// statically has no name to ask for.
inline std::vector<LoadedTensorRt> loaded_tensorrts() {
  std::vector<LoadedTensorRt> found;
  const auto consider = [&](void* library) {
    const std::optional<LoadedTensorRt> loaded = as_tensorrt(library);
    const auto same = [&](const LoadedTensorRt& other) { return other.registry == loaded->registry; };
    if (loaded && std::none_of(found.begin(), found.end(), same)) found.push_back(*loaded);
  };
  for (const Major major : majors_newest_first) {
    for (const char* stem : {"nvinfer", "nvinfer_lean"}) {
      // The handle stays open, so that the registry outlives what is registered in it.
      if (void* library = dlopen(soname(stem, major).c_str(), RTLD_LAZY | RTLD_NOLOAD)) consider(library);
    }
  }
  consider(RTLD_DEFAULT);
  return found;
}

}  // namespace opgraft::trt
