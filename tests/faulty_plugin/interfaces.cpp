// Scale as a V2 and as a V3 plugin.
#include <cstring>
#include <vector>

#include "scale.hpp"
#include "tensorrt/abi/aliasing.hpp"
#include "tensorrt/abi/plugin_v2.hpp"
#include "tensorrt/abi/plugin_v3.hpp"

namespace faulty {
namespace {

using std::int32_t;

template <class Desc>
std::int64_t elements(const Desc& desc) {
  return std::int64_t{desc.dims.extent[0]} * desc.dims.extent[1];
}

template <trt::Major M>
class PluginV2 final : public trt::PluginV2<M> {
  using Base = trt::PluginV2<M>;
  using typename Base::Builder, typename Base::Desc, typename Base::Range, typename Base::Symbolic;

 public:
  explicit PluginV2(Scale scale) : scale_(std::move(scale)) {}

  const char* name() const noexcept override { return Scale::name; }
  const char* version() const noexcept override { return Scale::version; }
  const char* name_space() const noexcept override { return scale_.name_space(); }
  void set_name_space(const char*) noexcept override {}
  int32_t output_count() const noexcept override { return 2; }
  int32_t initialize() noexcept override {
    scale_.initialize();
    return 0;
  }
  void terminate() noexcept override {}
  void destroy() noexcept override { delete this; }
  PluginV2* clone() const noexcept override { return new (std::nothrow) PluginV2(scale_.clone().for_context()); }

  std::size_t serialized_size() const noexcept override {
    return scale_.state().size() + (fault("size_too_large") ? 4 : 0) - (fault("size_too_small") ? 4 : 0);
  }
  void serialize(void* buffer) const noexcept override {
    scale_.state().copy(static_cast<char*>(buffer), std::string::npos);
  }

  trt::ElementType output_type(int32_t output, const trt::ElementType* inputs, int32_t) const noexcept override {
    return Scale::output_type(output, inputs[0]);
  }
  Symbolic output_shape(int32_t output, const Symbolic* inputs, int32_t, Builder& builder) noexcept override {
    return Scale::output_shape(output, inputs[0], builder);
  }
  bool supports_format(int32_t position, const Desc* tensors, int32_t, int32_t) noexcept override {
    return Scale::supports(position, [&](int32_t index) { return tensors[index]; });
  }
  void configure(const Range*, int32_t, const Range*, int32_t) noexcept override {}
  std::size_t workspace_size(const Desc* inputs, int32_t, const Desc*, int32_t) const noexcept override {
    return Scale::workspace_size(inputs[0].dims.extent[0]);
  }
  int32_t enqueue(const Desc* descs, const Desc*, const void* const* inputs, void* const* outputs, void* workspace,
                  CUstream_st* stream) noexcept override {
    return scale_.enqueue(elements(descs[0]), inputs, outputs, workspace, stream);
  }

 private:
  Scale scale_;
};

class PluginV3 final : public trt::PluginV3, trt::CoreV3, trt::AliasingBuildV3, trt::RuntimeV3 {
 public:
  explicit PluginV3(Scale scale) : scale_(std::move(scale)) {}

  Versioned* capability(trt::Capability which) noexcept override {
    if (which == trt::Capability::core) return static_cast<CoreV3*>(this);
    if (which == trt::Capability::build) return static_cast<BuildV3*>(this);
    return static_cast<RuntimeV3*>(this);
  }
  const char* name() const noexcept override { return Scale::name; }
  const char* version() const noexcept override { return Scale::version; }
  const char* name_space() const noexcept override { return scale_.name_space(); }
  trt::PluginV3* clone() noexcept override { return new (std::nothrow) PluginV3(scale_.clone()); }
  trt::PluginV3* attach(trt::ResourceContext*) noexcept override {
    return new (std::nothrow) PluginV3(scale_.for_context());
  }

  const trt::FieldList* fields_to_serialize() noexcept override {
    if (!fault("fields_accumulate")) fields_.clear();
    state_ = scale_.state();
    fields_.push_back({"state", state_.data(), trt::FieldType::bytes, static_cast<int32_t>(state_.size())});
    list_ = {static_cast<int32_t>(fields_.size()), fields_.data()};
    return &list_;
  }

  int32_t output_count() const noexcept override { return 2; }
  int32_t output_types(trt::ElementType* outputs, int32_t count, const trt::ElementType* inputs,
                       int32_t) const noexcept override {
    for (int32_t output = 0; output < count; ++output) outputs[output] = Scale::output_type(output, inputs[0]);
    return 0;
  }
  int32_t output_shapes(const Symbolic* inputs, int32_t, const Symbolic* shape_inputs, int32_t shape_input_count,
                        Symbolic* outputs, int32_t count, Builder& builder) noexcept override {
    for (int32_t output = 0; output < count; ++output)
      outputs[output] = Scale::output_shape(output, inputs[0], builder);
    if (fault("counts_shape_inputs") && shape_input_count != 1) return 1;
    if (fault("counts_shape_inputs") || fault("takes_shape_input")) outputs[0] = shape_inputs[0];
    return 0;
  }
  int32_t aliased_input(int32_t output) noexcept override {
    return (fault("in_place") && output == 0) || fault("aliases_twice") ? 0 : -1;
  }
  bool supports_format(int32_t position, const Range* tensors, int32_t, int32_t) noexcept override {
    return Scale::supports(position, [&](int32_t index) { return tensors[index].desc; });
  }
  int32_t configure(const Range*, int32_t, const Range*, int32_t) noexcept override { return 0; }
  std::size_t workspace_size(const Range* inputs, int32_t, const Range*, int32_t) const noexcept override {
    return Scale::workspace_size(inputs[0].max.extent[0]);
  }
  int32_t on_shape_change(const Desc*, int32_t, const Desc*, int32_t) noexcept override { return 0; }
  int32_t enqueue(const Desc* descs, const Desc*, const void* const* inputs, void* const* outputs, void* workspace,
                  CUstream_st* stream) noexcept override {
    if (fault("in_place") && inputs[0] != outputs[0]) return 1;
    return scale_.enqueue(elements(descs[0]), inputs, outputs, workspace, stream);
  }

 private:
  Scale scale_;
  std::string state_;
  std::vector<trt::Field> fields_;
  trt::FieldList list_{};
};

template <class Plugin>
Plugin* make(std::optional<Scale> scale) {
  return scale ? new (std::nothrow) Plugin(std::move(*scale)) : nullptr;
}

template <class Interface>
class Named : public Interface {
  const char* name() const noexcept override { return Scale::name; }
  const char* version() const noexcept override { return Scale::version; }
  const char* name_space() const noexcept override { return Scale::home; }
  const trt::FieldList* field_names() noexcept override { return Scale::field_names(); }
};

template <trt::Major M>
class CreatorV2 final : public Named<trt::CreatorV2<M>> {
  void set_name_space(const char*) noexcept override {}
  trt::PluginV2Base<M>* create(const char*, const trt::FieldList* fields) noexcept override {
    return make<PluginV2<M>>(Scale::from_fields(*fields));
  }
  trt::PluginV2Base<M>* deserialize(const char*, const void* data, std::size_t size) noexcept override {
    return make<PluginV2<M>>(Scale::from_state(data, size));
  }
};

class CreatorV3 final : public Named<trt::CreatorV3> {
  trt::PluginV3* create(const char*, const trt::FieldList* list, trt::Phase phase) noexcept override {
    if (phase == trt::Phase::build) return make<PluginV3>(Scale::from_fields(*list));
    return make<PluginV3>(Scale::from_state(list->fields[0].data, list->fields[0].length));
  }
};

}  // namespace

void* creator_v2(trt::Major major) {
  return trt::visit(major, []<trt::Major M>() -> void* {
    static CreatorV2<M> creator;
    return &creator;
  });
}

void* creator_v3() {
  static CreatorV3 creator;
  return &creator;
}

}  // namespace faulty
