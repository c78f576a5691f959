// IPluginV2DynamicExt, for TensorRT 8.
#include <cstring>
#include <utility>

#include "kit/hosts/tensorrt/adapters.hpp"
#include "kit/hosts/tensorrt/layer.hpp"
#include "kit/hosts/tensorrt/report.hpp"

namespace opgraft::trt {
namespace {

constexpr Major v8 = Major::v8;

class LayerV2 final : public PluginV2<v8> {
 public:
  LayerV2(Layer layer, std::string name_space) : layer_(std::move(layer)), name_space_(std::move(name_space)) {}

  const char* name() const noexcept override { return layer_.entry().name(); }
  const char* version() const noexcept override { return layer_.entry().version(); }
  const char* name_space() const noexcept override { return name_space_.c_str(); }
  void set_name_space(const char* name_space) noexcept override {
    status_of(v8, [&] { name_space_ = name_space != nullptr ? name_space : ""; });
  }

  PluginV2Base* clone() const noexcept override {
    return guarded<PluginV2Base*>(v8, nullptr, [&] { return new LayerV2(layer_.clone(), name_space_); });
  }
  void destroy() noexcept override { delete this; }

  std::size_t serialized_size() const noexcept override {
    return guarded<std::size_t>(v8, 0, [&] { return layer_.serialize().size(); });
  }
  void serialize(void* buffer) const noexcept override {
    status_of(v8, [&] { layer_.serialize().copy(static_cast<char*>(buffer), std::string::npos); });
  }

  std::int32_t output_count() const noexcept override { return static_cast<std::int32_t>(layer_.output_count()); }

  ElementType output_type(std::int32_t output, const ElementType* inputs,
                          std::int32_t input_count) const noexcept override {
    // There is no way to fail here, but no format will be accepted later.
    return guarded(v8, ElementType::float32,
                   [&] { return layer_.output_types({inputs, as_size(input_count)}).at(as_size(output)); });
  }

  Symbolic output_shape(std::int32_t output, const Symbolic* inputs, std::int32_t input_count,
                        Builder& builder) noexcept override {
    return guarded(v8, Symbolic{-1, {}}, [&] {
      return layer_.output_shapes(std::span(inputs, as_size(input_count)), builder).at(as_size(output));
    });
  }

  bool supports_format(std::int32_t position, const Desc* tensors, std::int32_t input_count,
                       std::int32_t /*output_count*/) noexcept override {
    return guarded(v8, false,
                   [&] { return layer_.supports(describe(tensors, as_size(position) + 1), as_size(input_count)); });
  }

  void configure(const Range* /*inputs*/, std::int32_t input_count, const Range* /*outputs*/,
                 std::int32_t /*output_count*/) noexcept override {
    layer_.set_input_count(as_size(input_count));
  }

  std::size_t workspace_size(const Desc* inputs, std::int32_t input_count, const Desc* /*outputs*/,
                             std::int32_t /*output_count*/) const noexcept override {
    return guarded(v8, impossible_workspace,
                   [&] { return layer_.workspace_size(describe(inputs, as_size(input_count))); });
  }

  // The clone that a context runs is attached but never initialized, so state is made in attach().
  std::int32_t initialize() noexcept override {
    return status_of(v8, [&] { layer_.require_kernel(); });
  }
  void terminate() noexcept override { layer_.detach(); }
  void attach(void* /*cudnn*/, void* /*cublas*/, void* /*allocator*/) noexcept override {
    status_of(v8, [&] { layer_.attach(); });
  }
  void detach() noexcept override { layer_.detach(); }

  std::int32_t enqueue(const Desc* input_descs, const Desc* output_descs, const void* const* inputs,
                       void* const* outputs, void* workspace, CUstream_st* stream) noexcept override {
    return status_of(v8, [&] {
      layer_.enqueue(describe(input_descs, layer_.input_count()), describe(output_descs, layer_.output_count()), inputs,
                     outputs, {.workspace = workspace, .stream = stream});
    });
  }

 private:
  Layer layer_;
  std::string name_space_;
};

class EntryV2 final : public CreatorV2<v8> {
 public:
  explicit EntryV2(const Entry& entry) : entry_(&entry), name_space_(entry.name_space()) {}

  const char* name() const noexcept override { return entry_->name(); }
  const char* version() const noexcept override { return entry_->version(); }
  const char* name_space() const noexcept override { return name_space_.c_str(); }
  void set_name_space(const char* name_space) noexcept override {
    status_of(v8, [&] { name_space_ = name_space != nullptr ? name_space : ""; });
  }
  const FieldList* field_names() noexcept override { return entry_->declared_fields(); }

  PluginV2Base<v8>* create(const char* /*layer*/, const FieldList* fields) noexcept override {
    return guarded<LayerV2*>(v8, nullptr, [&] { return new LayerV2(Layer(*entry_, fields), name_space_); });
  }

  PluginV2Base<v8>* deserialize(const char* /*layer*/, const void* data, std::size_t size) noexcept override {
    return guarded<LayerV2*>(v8, nullptr, [&] {
      return new LayerV2(Layer::deserialize(*entry_, {static_cast<const char*>(data), size}), name_space_);
    });
  }

 private:
  const Entry* entry_;
  std::string name_space_;
};

}  // namespace

std::unique_ptr<CreatorV2<v8>> make_creator_v2(const Entry& entry) { return std::make_unique<EntryV2>(entry); }

}  // namespace opgraft::trt
