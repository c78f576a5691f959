// The objects that load and run a plan. Call the methods through a Handle.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "hosts/tensorrt/abi/builder.hpp"
#include "hosts/tensorrt/abi/handle.hpp"

namespace opgraft::trt {

enum class TensorRole : std::int32_t { none = 0, input = 1, output = 2 };

/// In TensorRT 8, a profile with dynamic shapes serves one execution context at a time.
constexpr bool shares_profiles(Major major) { return major != Major::v8; }

namespace runtime_method {
inline constexpr PerMajor load_plan{2, 3, 3};
}

/// TensorRT 8 has a third parameter, which must be null.
inline OwnedHandle load_plan(Handle runtime, std::span<const std::byte> plan) {
  constexpr Method<void*(const void*, std::size_t, void*)> in_8{runtime_method::load_plan};
  constexpr Method<void*(const void*, std::size_t)> later{runtime_method::load_plan};
  return OwnedHandle(runtime.sibling(runtime.major() == Major::v8
                                         ? runtime.call(in_8, plan.data(), plan.size(), nullptr)
                                         : runtime.call(later, plan.data(), plan.size())));
}

namespace engine_method {
inline constexpr PerMajor create_context{11, 5, 5};
inline constexpr Method<const char*()> name{{21, 9, 7}};
inline constexpr Method<std::int32_t()> profile_count{{22, 10, 8}};
inline constexpr ShapeMethod<const char*> shape{{34, 19, 15}};
inline constexpr Method<ElementType(const char* tensor)> type{{35, 20, 16}};
inline constexpr Method<bool(const char* tensor)> is_shape_tensor{{37, 22, 18}};
inline constexpr Method<TensorRole(const char* tensor)> role{{38, 23, 19}};
inline constexpr Method<TensorFormat(const char* tensor)> format{{41, 26, 22}};
inline constexpr ShapeMethod<const char*, std::int32_t, ProfileBound> profile_bound{{44, 29, 25}};
inline constexpr Method<std::int32_t()> tensor_count{{45, 30, 26}};
inline constexpr Method<const char*(std::int32_t index)> tensor_name{{46, 31, 27}};
}  // namespace engine_method

/// With scratch memory of its own, which from TensorRT 10 is one strategy among several.
inline OwnedHandle create_context(Handle engine) {
  constexpr std::int32_t own_memory = 0;
  constexpr Method<void*()> in_8{engine_method::create_context};
  constexpr Method<void*(std::int32_t)> later{engine_method::create_context};
  return OwnedHandle(engine.sibling(engine.major() == Major::v8 ? engine.call(in_8) : engine.call(later, own_memory)));
}

namespace context_method {
inline constexpr Method<bool(std::int32_t profile, CUstream_st* stream)> set_profile{{25, 17, 16}};
inline constexpr PerMajor set_shape{29, 21, 20};
inline constexpr ShapeMethod<const char*> shape{{30, 22, 21}};
inline constexpr Method<bool(const char* tensor, void* data)> set_address{{32, 24, 23}};
inline constexpr Method<bool(const char* tensor, void* allocator)> set_output_allocator{{39, 32, 31}};
inline constexpr Method<bool(CUstream_st* stream)> enqueue{{44, 37, 36}};
}  // namespace context_method

inline bool set_input_shape(Handle context, const char* input, const std::vector<std::int64_t>& shape) {
  return visit(context.major(), [&]<Major M>() {
    constexpr Method<bool(const char*, const Extents<Extent<M>>&)> method{context_method::set_shape};
    return context.call(method, input, to_extents<Extent<M>>(shape));
  });
}

}  // namespace opgraft::trt
