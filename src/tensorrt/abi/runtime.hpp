// The objects that load and run a plan. Call the methods through a Handle.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "tensorrt/abi/builder.hpp"
#include "tensorrt/abi/handle.hpp"

namespace opgraft::trt {

enum class TensorRole : std::int32_t { none = 0, input = 1, output = 2 };
enum class TensorLocation : std::int32_t { device = 0, host = 1 };

/// In TensorRT 8, a profile with dynamic shapes serves one execution context at a time.
constexpr bool shares_profiles(Major major) { return major != Major::v8; }

inline constexpr std::int32_t own_scratch_memory = 0;

namespace runtime_method {
inline constexpr Method<void*(const void* plan, std::size_t size)> load_plan{{2, 3, 3}};
inline constexpr Method<void*(const void* plan, std::size_t size, void* null)> load_plan_8{load_plan.slot};
}  // namespace runtime_method

inline OwnedHandle load_plan(Handle runtime, std::span<const std::byte> plan) {
  void* engine = runtime.major() == Major::v8
                     ? runtime.call(runtime_method::load_plan_8, plan.data(), plan.size(), nullptr)
                     : runtime.call(runtime_method::load_plan, plan.data(), plan.size());
  return OwnedHandle(runtime.sibling(engine));
}

namespace engine_method {
inline constexpr Method<void*(std::int32_t memory_strategy)> create_context{{11, 5, 5}};
inline constexpr Method<void*()> create_context_8{create_context.slot};
inline constexpr Method<const char*()> name{{21, 9, 7}};
inline constexpr Method<std::int32_t()> profile_count{{22, 10, 8}};
inline constexpr ShapeMethod<const char*> shape{{34, 19, 15}};
inline constexpr Method<ElementType(const char* tensor)> type{{35, 20, 16}};
inline constexpr Method<TensorLocation(const char* tensor)> location{{36, 21, 17}};
inline constexpr Method<bool(const char* tensor)> is_shape_tensor{{37, 22, 18}};
inline constexpr Method<TensorRole(const char* tensor)> role{{38, 23, 19}};
inline constexpr Method<TensorFormat(const char* tensor)> format{{41, 26, 22}};
inline constexpr ShapeMethod<const char*, std::int32_t, ProfileBound> profile_bound{{44, 29, 25}};
inline constexpr Method<std::int32_t()> tensor_count{{45, 30, 26}};
inline constexpr Method<const char*(std::int32_t index)> tensor_name{{46, 31, 27}};
inline constexpr Method<std::int32_t(const char* tensor)> binding_8{{3, PerMajor::absent, PerMajor::absent}};
/// NVIDIA's header names the two indices in the other order, but its Python bindings pass them in this one.
inline constexpr Method<const std::int32_t*(std::int32_t binding, std::int32_t profile, ProfileBound)> values_8{
    {24, PerMajor::absent, PerMajor::absent}};
inline constexpr Method<const std::int32_t*(const char* input, std::int32_t profile, ProfileBound)> narrow_values{
    {PerMajor::absent, 11, PerMajor::absent}};
inline constexpr Method<const std::int64_t*(const char* input, std::int32_t profile, ProfileBound)> wide_values{
    {PerMajor::absent, 54, 46}};
}  // namespace engine_method

/// What set_profile_values() was given for an input of `count` elements, if the engine knows.
inline std::optional<std::vector<std::int64_t>> profile_values(Handle engine, Version tensorrt, const char* input,
                                                               std::size_t count, std::int32_t profile,
                                                               ProfileBound bound) {
  const auto copy = [&](const auto* values) -> std::optional<std::vector<std::int64_t>> {
    if (values == nullptr) return std::nullopt;
    return std::vector<std::int64_t>(values, values + count);
  };
  if (tensorrt >= first_with_wide_values) return copy(engine.call(engine_method::wide_values, input, profile, bound));
  if (engine.major() == Major::v10) return copy(engine.call(engine_method::narrow_values, input, profile, bound));
  return copy(engine.call(engine_method::values_8, engine.call(engine_method::binding_8, input), profile, bound));
}

inline OwnedHandle create_context(Handle engine) {
  void* context = engine.major() == Major::v8 ? engine.call(engine_method::create_context_8)
                                              : engine.call(engine_method::create_context, own_scratch_memory);
  return OwnedHandle(engine.sibling(context));
}

namespace context_method {
inline constexpr Method<void(void* profiler)> set_profiler{{6, 5, 5}};
inline constexpr Method<bool(std::int32_t profile, CUstream_st* stream)> set_profile{{25, 17, 16}};
template <Major M>
inline constexpr Method<bool(const char* input, const Extents<Extent<M>>& dims)> set_shape{{29, 21, 20}};
inline constexpr ShapeMethod<const char*> shape{{30, 22, 21}};
inline constexpr Method<bool(const char* tensor, void* data)> set_address{{32, 24, 23}};
inline constexpr Method<bool(const char* tensor, void* allocator)> set_output_allocator{{39, 32, 31}};
inline constexpr Method<bool(CUstream_st* stream)> enqueue{{44, 37, 36}};
}  // namespace context_method

inline bool set_input_shape(Handle context, const char* input, const std::vector<std::int64_t>& shape) {
  return visit(context.major(), [&]<Major M>() {
    return context.call(context_method::set_shape<M>, input, to_extents<Extent<M>>(shape));
  });
}

}  // namespace opgraft::trt
