// The roots of the classes that both sides implement.
//
// Such a class is declared with its virtual functions in TensorRT's order, which gives it TensorRT's table on every
// Itanium-ABI platform. It serves to implement the class and to call someone else's: never reorder, add or remove one.
#pragma once

#include <cstdint>

#include "tensorrt/abi/version.hpp"

namespace opgraft::trt {

/// Objects that the other side holds by address.
class Pinned {
 public:
  Pinned(const Pinned&) = delete;
  Pinned(Pinned&&) = delete;
  Pinned& operator=(const Pinned&) = delete;
  Pinned& operator=(Pinned&&) = delete;

 protected:
  Pinned() = default;
  ~Pinned() = default;
};

struct InterfaceInfo {
  const char* kind;
  std::int32_t major;
  std::int32_t minor;
};

/// From TensorRT 10, an object says which interface it implements.
class Versioned : Pinned {
 public:
  /// 0 is C++ and 1 is Python.
  virtual std::int32_t language() const noexcept { return 0; }
  virtual InterfaceInfo interface_info() const noexcept = 0;
  virtual ~Versioned() = default;
};

}  // namespace opgraft::trt
