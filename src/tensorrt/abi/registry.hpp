// TensorRT's plugin registry, and the functions through which it loads a plugin library.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "tensorrt/abi/method.hpp"

namespace opgraft::trt {

/// A creator is a CreatorV2<Major::v8> in TensorRT 8, and a Versioned afterwards.
namespace registry_method {
inline constexpr Method<bool(void* creator, const char* name_space)> add{{0, 12, 8}};
inline constexpr Method<void* const*(std::int32_t* count)> list{{1, 13, 9}};
inline constexpr Method<void*(const char* name, const char* version, const char* name_space)> find{{2, 14, 10}};
inline constexpr Method<bool(void* creator)> remove{{7, 15, 11}};
/// These two came with 8.6.
inline constexpr Method<void*(const char* path)> load_library{{10, 10, 6}};
inline constexpr Method<void(void* handle)> unload_library{{11, 11, 7}};
/// TensorRT 10 keeps 8's overloads, which a library compiled with V2 creators calls.
inline constexpr Method<bool(void* creator, const char* name_space)> add_v2{{0, 0, PerMajor::absent}};
}  // namespace registry_method

class Registry {
 public:
  Registry(Major major, void* registry) : major_(major), self_(registry) {}

  Major major() const { return major_; }

  /// False if the name is taken: the first registration wins.
  bool add(void* creator, const char* name_space) const {
    return registry_method::add(major_, self_, creator, name_space);
  }
  bool remove(void* creator) const { return registry_method::remove(major_, self_, creator); }
  void* find(const char* name, const char* version, const char* name_space) const {
    return registry_method::find(major_, self_, name, version, name_space);
  }
  /// Valid until the registry changes.
  std::span<void* const> list() const {
    std::int32_t count = 0;
    void* const* creators = registry_method::list(major_, self_, &count);
    return {creators, creators == nullptr ? 0 : static_cast<std::size_t>(count)};
  }
  /// Null on failure. Not in TensorRT 8.5.
  void* load_library(const char* path) const { return registry_method::load_library(major_, self_, path); }
  void unload_library(void* handle) const { registry_method::unload_library(major_, self_, handle); }

  bool operator==(const Registry&) const = default;

 private:
  Major major_;
  void* self_;
};

}  // namespace opgraft::trt
