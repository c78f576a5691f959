// A pointer to one of TensorRT's own objects, such as a builder or an engine.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <type_traits>
#include <vector>

#include "tensorrt/abi/elements.hpp"
#include "tensorrt/abi/expressions.hpp"
#include "tensorrt/abi/method.hpp"

namespace opgraft::trt {

/// A method that returns extents, whose size depends on the generation.
template <class... Parameters>
struct ShapeMethod {
  PerMajor slot;
};

class Handle {
 public:
  Handle() = default;
  /// Without a driver, the lean runtimes return a null pointer plus a member's offset.
  Handle(Major major, void* object)
      : major_(major), object_(reinterpret_cast<std::uintptr_t>(object) < first_mapped_address ? nullptr : object) {}

  explicit operator bool() const { return object_ != nullptr; }
  Major major() const { return major_; }
  void* get() const { return object_; }
  /// Another object of the same TensorRT.
  Handle sibling(void* object) const { return {major_, object}; }

  template <class Result, class... Parameters>
  Result call(const Method<Result(Parameters...)>& method, std::type_identity_t<Parameters>... arguments) const {
    return method(major_, &static_cast<Object*>(object_)->impl(), arguments...);
  }

  template <class... Parameters>
  std::optional<std::vector<std::int64_t>> call(const ShapeMethod<Parameters...>& method,
                                                std::type_identity_t<Parameters>... arguments) const {
    return visit(major_, [&]<Major M>() {
      return to_shape(call(Method<Extents<Extent<M>>(Parameters...)>{method.slot}, arguments...));
    });
  }

 private:
  static constexpr std::uintptr_t first_mapped_address = 4096;
  using Object = Facade<std::byte>;

  Major major_ = Major::v8;
  void* object_ = nullptr;
};

/// For what the caller must delete: everything but tensors and optimization profiles, which their makers own.
class OwnedHandle : public Handle {
 public:
  OwnedHandle() = default;
  explicit OwnedHandle(Handle handle) : Handle(handle), owner_(handle.get(), Delete{handle.major()}) {}

 private:
  struct Delete {
    Major major;
    void operator()(void* object) const { Method<void()>{{1, 1, 1}}(major, object); }
  };

  std::unique_ptr<void, Delete> owner_;
};

}  // namespace opgraft::trt
