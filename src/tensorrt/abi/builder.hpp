// The objects that turn an ONNX model into a plan. Call the methods through a Handle, except the parser's.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "tensorrt/abi/callbacks.hpp"
#include "tensorrt/abi/handle.hpp"

namespace opgraft::trt {

enum class ProfileBound : std::int32_t { min = 0, opt = 1, max = 2 };

/// From TensorRT 10, for the names of networks, layers and tensors, with the terminator.
inline constexpr std::size_t max_name_bytes = 4096;

namespace builder_flag {
inline constexpr PerMajor fp16{0, 0, PerMajor::absent};
inline constexpr PerMajor int8{1, 1, PerMajor::absent};
inline constexpr PerMajor bf16{PerMajor::absent, 17, PerMajor::absent};
/// They are kept wherever a kernel for them exists.
inline constexpr PerMajor prefer_precisions{11, 10, PerMajor::absent};
}  // namespace builder_flag

namespace preview_feature {
/// From `first_with_aliasing`.
inline constexpr PerMajor aliased_plugin_io{PerMajor::absent, 1, 0};
}  // namespace preview_feature

namespace layer_type {
inline constexpr PerMajor constant{19, 19, 19};
inline constexpr PerMajor trip_limit{27, 26, 26};
inline constexpr PerMajor recurrence{28, 27, 27};
inline constexpr PerMajor iterator{29, 28, 28};
inline constexpr PerMajor loop_output{30, 29, 29};
inline constexpr PerMajor quantize{33, 32, 32};
inline constexpr PerMajor dequantize{34, 33, 33};
inline constexpr PerMajor condition{35, 34, 34};
inline constexpr PerMajor conditional_input{36, 35, 35};
inline constexpr PerMajor conditional_output{37, 36, 36};
inline constexpr PerMajor attention_input{PerMajor::absent, 51, 51};
inline constexpr PerMajor attention_output{PerMajor::absent, 52, 52};
}  // namespace layer_type

/// The release from which a profile holds the values of inputs in 64 bits.
inline constexpr Version first_with_wide_values{10, 11, 0};

/// Bit numbers.
namespace network_flag {
inline constexpr PerMajor explicit_batch{0, 0, PerMajor::absent};
}

/// Bit numbers.
namespace tactic_source {
inline constexpr PerMajor cublas{0, 0, PerMajor::absent};
inline constexpr PerMajor cublas_lt{1, 1, PerMajor::absent};
inline constexpr PerMajor cudnn{2, 2, PerMajor::absent};
inline constexpr PerMajor edge_mask_convolutions{3, 3, 0};
inline constexpr PerMajor jit_convolutions{4, 4, 1};
}  // namespace tactic_source

constexpr std::uint32_t mask(PerMajor bit, Major major) { return bit.exists(major) ? 1U << bit[major] : 0; }

namespace builder_method {
inline constexpr Method<void*()> create_config{{9, 7, 5}};
inline constexpr Method<void*(std::uint32_t flags)> create_network{{11, 8, 6}};
inline constexpr Method<void*()> create_profile{{12, 9, 7}};
inline constexpr Method<void*(void* network, void* config)> build_plan{{17, 14, 11}};
}  // namespace builder_method

namespace config_method {
inline constexpr Method<void(std::int32_t flag)> set_flag{{15, 11, 9}};
/// Negative for an invalid profile.
inline constexpr Method<std::int32_t(void* profile)> add_profile{{29, 25, 23}};
inline constexpr Method<bool(std::uint32_t sources)> set_tactic_sources{{42, 38, 27}};
inline constexpr Method<void*(const void* data, std::size_t size)> create_timing_cache{{44, 40, 29}};
inline constexpr Method<bool(void* cache, bool ignore_mismatch)> set_timing_cache{{45, 41, 30}};
inline constexpr Method<void*()> timing_cache{{46, 42, 31}};
inline constexpr Method<void(std::int32_t feature, bool enable)> set_preview_feature{{PerMajor::absent, 45, 34}};
inline constexpr Method<void(ProgressMonitor* monitor)> set_progress_monitor{{PerMajor::absent, 56, 45}};
}  // namespace config_method

namespace profile_method {
inline constexpr Method<bool(const char* input, ProfileBound, const Extents<std::int64_t>&)> set_bound{{2, 2, 2}};
inline constexpr Method<bool(const char* input, ProfileBound, Extents<std::int32_t>)> set_bound_8{set_bound.slot};
inline constexpr Method<bool(const char* input, ProfileBound, const std::int32_t* values, std::int32_t count)>
    set_narrow_values{{4, 4, PerMajor::absent}};
inline constexpr Method<bool(const char* input, ProfileBound, const std::int64_t* values, std::int32_t count)>
    set_wide_values{{PerMajor::absent, 10, 8}};
}  // namespace profile_method

inline bool set_profile_bound(Handle profile, const char* input, ProfileBound bound,
                              const std::vector<std::int64_t>& shape) {
  return profile.major() == Major::v8
             ? profile.call(profile_method::set_bound_8, input, bound, to_extents<std::int32_t>(shape))
             : profile.call(profile_method::set_bound, input, bound, to_extents<std::int64_t>(shape));
}

/// For an input whose values decide a shape.
inline bool set_profile_values(Handle profile, Version tensorrt, const char* input, ProfileBound bound,
                               const std::vector<std::int64_t>& values) {
  const auto count = static_cast<std::int32_t>(values.size());
  if (tensorrt >= first_with_wide_values) {
    return profile.call(profile_method::set_wide_values, input, bound, values.data(), count);
  }
  // One spare element, so that even an empty list has an address.
  std::vector<std::int32_t> narrow(values.size() + 1);
  std::transform(values.begin(), values.end(), narrow.begin(), [&](std::int64_t value) {
    if (std::in_range<std::int32_t>(value)) return static_cast<std::int32_t>(value);
    throw Error("the input '" + std::string(input) + "' decides a shape, so TensorRT " + tensorrt.text() +
                " holds its values in 32 bits, which " + std::to_string(value) + " does not fit");
  });
  return profile.call(profile_method::set_narrow_values, input, bound, narrow.data(), count);
}

namespace timing_cache_method {
inline constexpr Method<void*()> serialize{{2, 2, 2}};
}

namespace host_memory_method {
inline constexpr Method<void*()> data{{2, 2, 2}};
inline constexpr Method<std::size_t()> size{{3, 3, 3}};
}  // namespace host_memory_method

namespace network_method {
inline constexpr Method<std::int32_t()> layer_count{{17, 12, 12}};
inline constexpr Method<void*(std::int32_t index)> layer{{18, 13, 13}};
inline constexpr Method<std::int32_t()> input_count{{19, 14, 14}};
inline constexpr Method<void*(std::int32_t index)> input{{20, 15, 15}};
inline constexpr Method<void(const char* name)> set_name{{35, 30, 30}};
}  // namespace network_method

namespace layer_method {
inline constexpr Method<std::int32_t()> type{{2, 2, 2}};
inline constexpr Method<std::int32_t()> input_count{{5, 5, 5}};
/// Null for an optional input that is not set.
inline constexpr Method<void*(std::int32_t index)> input{{6, 6, 6}};
inline constexpr Method<std::int32_t()> output_count{{7, 7, 7}};
inline constexpr Method<void*(std::int32_t index)> output{{8, 8, 8}};
inline constexpr Method<void(ElementType)> set_precision{{10, 10, PerMajor::absent}};
inline constexpr Method<void(std::int32_t index, ElementType)> set_output_type{{14, 14, PerMajor::absent}};
}  // namespace layer_method

namespace tensor_method {
inline constexpr Method<const char*()> name{{3, 3, 3}};
inline constexpr Method<ElementType()> type{{7, 7, 6}};
inline constexpr Method<bool(float min, float max)> set_range{{8, 8, PerMajor::absent}};
inline constexpr Method<bool()> is_shape_tensor{{21, 21, 15}};
}  // namespace tensor_method

/// The parser and its errors have no Facade: call these on the object itself.
namespace parser_method {
/// `path` locates the model's external data.
inline constexpr Method<bool(const void* model, std::size_t size, const char* path)> parse{{0, 0, 0}};
inline constexpr Method<int()> error_count{{6, 5, 3}};
inline constexpr Method<void*(int index)> error{{7, 6, 4}};
inline constexpr Method<void()> destroy{{10, 9, 7}};
}  // namespace parser_method

namespace parser_error_method {
inline constexpr Method<const char*()> description{{1, 1, 1}};
/// The position of the node in its graph, or -1.
inline constexpr Method<int()> node{{5, 5, 5}};
}  // namespace parser_error_method

}  // namespace opgraft::trt
