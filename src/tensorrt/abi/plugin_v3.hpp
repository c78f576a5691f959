// The V3 plugin interfaces and their creator, which TensorRT 10 and 11 lay out alike.
#pragma once

#include <cstddef>
#include <cstdint>

#include "tensorrt/abi/expressions.hpp"
#include "tensorrt/abi/interface.hpp"
#include "tensorrt/abi/type_names.hpp"
#include "tensorrt/abi/types.hpp"

namespace opgraft::trt {

enum class Capability : std::int32_t { core = 0, build = 1, runtime = 2 };
enum class Phase : std::int32_t { build = 0, runtime = 1 };

/// The tactic of a plugin that lists none.
inline constexpr std::int32_t default_tactic = 0;

/// IPluginV3. Whoever receives one deletes it.
class PluginV3 : public Versioned, public nvinfer1::v_1_0::IPluginV3 {
 public:
  using Desc = TensorDesc<std::int64_t>;
  using Range = TensorRange<std::int64_t>;
  using Symbolic = SymbolicExtents<std::int64_t>;
  using Builder = ExpressionBuilder<std::int64_t>;

  InterfaceInfo interface_info() const noexcept override { return {"PLUGIN", 1, 0}; }
  /// A CoreV3, BuildV3 or RuntimeV3 that lives as long as the plugin, or null.
  virtual Versioned* capability(Capability which) noexcept = 0;
  virtual PluginV3* clone() noexcept = 0;
};

class CoreV3 : public Versioned, public nvinfer1::v_1_0::IPluginV3OneCore {
 public:
  InterfaceInfo interface_info() const noexcept override { return {"PLUGIN_V3ONE_CORE", 1, 0}; }
  virtual const char* name() const noexcept = 0;
  virtual const char* version() const noexcept = 0;
  virtual const char* name_space() const noexcept = 0;
};

/// Here and in RuntimeV3, a status of 0 is success.
class BuildV3 : public Versioned, public nvinfer1::v_1_0::IPluginV3OneBuild {
 public:
  InterfaceInfo interface_info() const noexcept override { return {"PLUGIN_V3ONE_BUILD", 1, 0}; }
  virtual std::int32_t configure(const PluginV3::Range* inputs, std::int32_t input_count,
                                 const PluginV3::Range* outputs, std::int32_t output_count) noexcept = 0;
  virtual std::int32_t output_types(ElementType* outputs, std::int32_t output_count, const ElementType* inputs,
                                    std::int32_t input_count) const noexcept = 0;
  virtual std::int32_t output_shapes(const PluginV3::Symbolic* inputs, std::int32_t input_count,
                                     const PluginV3::Symbolic* shape_inputs, std::int32_t shape_input_count,
                                     PluginV3::Symbolic* outputs, std::int32_t output_count,
                                     PluginV3::Builder& builder) noexcept = 0;
  /// `tensors` lists inputs, then outputs, and is valid up to `position` only.
  virtual bool supports_format(std::int32_t position, const PluginV3::Range* tensors, std::int32_t input_count,
                               std::int32_t output_count) noexcept = 0;
  virtual std::int32_t output_count() const noexcept = 0;
  virtual std::size_t workspace_size(const PluginV3::Range* /*inputs*/, std::int32_t /*input_count*/,
                                     const PluginV3::Range* /*outputs*/, std::int32_t /*output_count*/) const noexcept {
    return 0;
  }
  /// Distinct and never `default_tactic`.
  virtual std::int32_t list_tactics(std::int32_t* /*tactics*/, std::int32_t /*count*/) noexcept { return 0; }
  virtual std::int32_t tactic_count() noexcept { return 0; }
  /// Null keeps the plugin's timings out of the cache.
  virtual const char* timing_cache_id() noexcept { return nullptr; }
  virtual std::int32_t combination_limit() noexcept { return default_combination_limit; }
  virtual const char* metadata() noexcept { return nullptr; }
};

/// What a plugin may borrow from its execution context. Both may be null.
class ResourceContext : Pinned {
 public:
  virtual void* allocator() const noexcept = 0;
  virtual void* error_recorder() const noexcept = 0;
  virtual ~ResourceContext() = default;
};

class RuntimeV3 : public Versioned, public nvinfer1::v_1_0::IPluginV3OneRuntime {
 public:
  InterfaceInfo interface_info() const noexcept override { return {"PLUGIN_V3ONE_RUNTIME", 1, 0}; }
  virtual std::int32_t set_tactic(std::int32_t /*tactic*/) noexcept { return 0; }
  virtual std::int32_t on_shape_change(const PluginV3::Desc* inputs, std::int32_t input_count,
                                       const PluginV3::Desc* outputs, std::int32_t output_count) noexcept = 0;
  virtual std::int32_t enqueue(const PluginV3::Desc* input_descs, const PluginV3::Desc* output_descs,
                               const void* const* inputs, void* const* outputs, void* workspace,
                               CUstream_st* stream) noexcept = 0;
  /// A new plugin for that context alone.
  virtual PluginV3* attach(ResourceContext* context) noexcept = 0;
  virtual const FieldList* fields_to_serialize() noexcept = 0;
};

inline constexpr const char* creator_v3_kind = "PLUGIN CREATOR_V3ONE";

/// IPluginCreatorV3One. A registry of TensorRT 10 or 11 holds Versioned objects, whose kind tells this from CreatorV2.
class CreatorV3 : public Versioned, public nvinfer1::v_1_0::IPluginCreatorV3One {
 public:
  InterfaceInfo interface_info() const noexcept override { return {creator_v3_kind, 1, 0}; }
  virtual PluginV3* create(const char* layer, const FieldList* fields, Phase phase) noexcept = 0;
  virtual const FieldList* field_names() noexcept = 0;
  virtual const char* name() const noexcept = 0;
  virtual const char* version() const noexcept = 0;
  virtual const char* name_space() const noexcept = 0;
};

}  // namespace opgraft::trt
