// The V2 plugin interfaces and their creator, in each generation's layout.
#pragma once

#include <cstddef>
#include <cstdint>

#include "tensorrt/abi/expressions.hpp"
#include "tensorrt/abi/interface.hpp"
#include "tensorrt/abi/type_names.hpp"
#include "tensorrt/abi/types.hpp"

namespace opgraft::trt {

/// Which V2 interface an object implements. Only `dynamic_ext` ones are a whole PluginV2.
enum class V2Kind : std::int32_t { plain = 0, ext = 1, io_ext = 2, dynamic_ext = 3 };

/// V2 plugins report their kind and the TensorRT they were compiled for in one integer.
struct V2Stamp {
  V2Kind kind;
  Version version;

  static constexpr V2Stamp decode(std::int32_t stamp) {
    return {static_cast<V2Kind>(stamp >> 24), Version::decode(stamp & 0xffffff)};
  }
  constexpr std::int32_t encode() const { return static_cast<std::int32_t>(kind) << 24 | version.encode(); }
};

/// What every V2 plugin has. The `static_` functions belong to implicit-batch networks, and no host calls them on a
/// dynamic plugin.
template <Major M>
class PluginV2Base : Pinned, public nvinfer1::IPluginV2DynamicExt {
 public:
  using Shape = Extents<Extent<M>>;

  virtual std::int32_t stamp() const noexcept { return V2Stamp{V2Kind::dynamic_ext, first_supported(M)}.encode(); }
  virtual const char* name() const noexcept = 0;
  virtual const char* version() const noexcept = 0;
  virtual std::int32_t output_count() const noexcept = 0;
  virtual Shape static_output_shape(std::int32_t /*output*/, const Shape* /*inputs*/, std::int32_t /*count*/) noexcept {
    return {-1, {}};
  }
  virtual bool static_supports_format(ElementType /*type*/, TensorFormat /*format*/) const noexcept { return false; }
  virtual void static_configure() noexcept {}
  virtual std::int32_t initialize() noexcept = 0;
  virtual void terminate() noexcept = 0;
  virtual std::size_t static_workspace_size(std::int32_t /*batch*/) const noexcept { return 0; }
  virtual std::int32_t static_enqueue() noexcept { return 1; }
  virtual std::size_t serialized_size() const noexcept = 0;
  virtual void serialize(void* buffer) const noexcept = 0;
  /// Takes the place of `delete`.
  virtual void destroy() noexcept = 0;
  /// The result has this object's interface, so a static_cast restores it.
  virtual PluginV2Base* clone() const noexcept = 0;
  virtual void set_name_space(const char* name_space) noexcept = 0;
  virtual const char* name_space() const noexcept = 0;
  virtual ~PluginV2Base() = default;
};

/// Every kind but `plain`.
template <Major M>
class PluginV2Typed : public PluginV2Base<M> {
 public:
  virtual ElementType output_type(std::int32_t output, const ElementType* inputs,
                                  std::int32_t input_count) const noexcept = 0;
};

/// Two slots that TensorRT 11 removed.
template <Major M>
class PluginV2Broadcast : public PluginV2Typed<M> {
 public:
  virtual bool static_output_is_broadcast() const noexcept { return false; }
  virtual bool static_input_can_broadcast() const noexcept { return true; }
};

template <>
class PluginV2Broadcast<Major::v11> : public PluginV2Typed<Major::v11> {};

/// IPluginV2DynamicExt.
template <Major M>
class PluginV2 : public PluginV2Broadcast<M> {
 public:
  using Desc = TensorDesc<Extent<M>>;
  using Range = TensorRange<Extent<M>>;
  using Symbolic = SymbolicExtents<Extent<M>>;
  using Builder = ExpressionBuilder<Extent<M>>;

  virtual void static_configure_typed() noexcept {}
  /// The cuDNN and cuBLAS handles may be null.
  virtual void attach(void* /*cudnn*/, void* /*cublas*/, void* /*allocator*/) noexcept {}
  virtual void detach() noexcept {}
  virtual Symbolic output_shape(std::int32_t output, const Symbolic* inputs, std::int32_t input_count,
                                Builder& builder) noexcept = 0;
  /// `tensors` lists inputs, then outputs, and is valid up to `position` only.
  virtual bool supports_format(std::int32_t position, const Desc* tensors, std::int32_t input_count,
                               std::int32_t output_count) noexcept = 0;
  virtual void configure(const Range* inputs, std::int32_t input_count, const Range* outputs,
                         std::int32_t output_count) noexcept = 0;
  virtual std::size_t workspace_size(const Desc* inputs, std::int32_t input_count, const Desc* outputs,
                                     std::int32_t output_count) const noexcept = 0;
  virtual std::int32_t enqueue(const Desc* input_descs, const Desc* output_descs, const void* const* inputs,
                               void* const* outputs, void* workspace, CUstream_st* stream) noexcept = 0;
};

inline constexpr const char* creator_v2_kind = "PLUGIN CREATOR_V1";

/// IPluginCreator. Its plugins are a PluginV2<M> if their stamp says so.
template <Major M>
class CreatorV2 : public Versioned, public nvinfer1::v_1_0::IPluginCreator {
 public:
  InterfaceInfo interface_info() const noexcept override { return {creator_v2_kind, 1, 0}; }
  virtual const char* name() const noexcept = 0;
  virtual const char* version() const noexcept = 0;
  virtual const FieldList* field_names() noexcept = 0;
  virtual PluginV2Base<M>* create(const char* layer, const FieldList* fields) noexcept = 0;
  virtual PluginV2Base<M>* deserialize(const char* layer, const void* data, std::size_t size) noexcept = 0;
  virtual void set_name_space(const char* name_space) noexcept = 0;
  virtual const char* name_space() const noexcept = 0;
};

template <>
class CreatorV2<Major::v8> : Pinned, public nvinfer1::IPluginCreator {
 public:
  virtual std::int32_t compiled_for() const noexcept { return first_supported(Major::v8).encode(); }
  virtual const char* name() const noexcept = 0;
  virtual const char* version() const noexcept = 0;
  virtual const FieldList* field_names() noexcept = 0;
  virtual PluginV2Base<Major::v8>* create(const char* layer, const FieldList* fields) noexcept = 0;
  virtual PluginV2Base<Major::v8>* deserialize(const char* layer, const void* data, std::size_t size) noexcept = 0;
  virtual void set_name_space(const char* name_space) noexcept = 0;
  virtual const char* name_space() const noexcept = 0;
  virtual ~CreatorV2() = default;
};

}  // namespace opgraft::trt
