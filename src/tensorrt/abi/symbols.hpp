// The C functions that TensorRT's libraries and plugin libraries export.
#pragma once

#include <dlfcn.h>

#include <cstdint>

namespace opgraft::trt {

template <class Signature>
struct Symbol {
  const char* name;

  /// Null if the dlopen handle lacks it.
  Signature* in(void* library) const { return reinterpret_cast<Signature*>(dlsym(library, name)); }
};

namespace symbol {

// libnvinfer and its lean variant, which has no builder.
inline constexpr Symbol<std::int32_t()> library_version{"getInferLibVersion"};
inline constexpr Symbol<void*()> plugin_registry{"getPluginRegistry"};
inline constexpr Symbol<void*()> current_logger{"getLogger"};
inline constexpr Symbol<void*(void* logger, std::int32_t version)> create_builder{"createInferBuilder_INTERNAL"};
inline constexpr Symbol<void*(void* logger, std::int32_t version)> create_runtime{"createInferRuntime_INTERNAL"};

// libnvonnxparser.
inline constexpr Symbol<std::int32_t()> parser_version{"getNvOnnxParserVersion"};
inline constexpr Symbol<void*(void* network, void* logger, std::int32_t version)> create_parser{
    "createNvOnnxParser_INTERNAL"};

// libnvinfer_plugin.
inline constexpr Symbol<bool(void* logger, const char* name_space)> register_stock_plugins{"initLibNvInferPlugins"};

// A plugin library, for the registry's load_library: 8.6 asks for the first list, 10 and 11 for the second.
inline constexpr Symbol<void(void* finder)> set_logger_finder{"setLoggerFinder"};
inline constexpr Symbol<void* const*(std::int32_t& count)> creators_for_8{"getPluginCreators"};
inline constexpr Symbol<void* const*(std::int32_t& count)> creators{"getCreators"};

// An opgraft library only.
/// The creators that it gives that TensorRT major, or null for an unknown one. TensorRT need not be installed.
inline constexpr Symbol<void* const*(std::int32_t major, std::int32_t* count)> opgraft_creators{
    "opgraft_tensorrt_creators"};
/// Registers with every TensorRT in the process and returns how many there are, or -1 if a name was already taken.
inline constexpr Symbol<std::int32_t()> opgraft_register{"opgraft_register_tensorrt"};
/// For a simulated host: from now on, plugins run their CPU kernels on host pointers.
inline constexpr Symbol<void()> opgraft_run_on_cpu{"opgraft_tensorrt_run_on_cpu"};

}  // namespace symbol
}  // namespace opgraft::trt
