// IPluginV3, for TensorRT 10 and 11.
#include <algorithm>
#include <functional>
#include <numeric>
#include <utility>

#include "kit/hosts/tensorrt/adapters.hpp"
#include "kit/hosts/tensorrt/layer.hpp"
#include "kit/hosts/tensorrt/report.hpp"
#include "opgraft/error.hpp"
#include "tensorrt/abi/aliasing.hpp"
#include "tensorrt/abi/loaded.hpp"

namespace opgraft::trt {
namespace {

/// The only field that an engine stores. It holds the same bytes as a V2 plugin's serialization.
constexpr std::string_view state_field = "opgraft_state";

bool knows_aliasing(Major major) {
  static const bool is_recent_10 = std::ranges::any_of(loaded_tensorrts(), [](const LoadedTensorRt& loaded) {
    return loaded.version.major == first_with_aliasing.major && loaded.version >= first_with_aliasing;
  });
  return major != Major::v10 || is_recent_10;
}

/// Offers the later interface only where it is needed and known. Without it, the kit copies.
class SharesMemory : public AliasingBuildV3 {
 public:
  explicit SharesMemory(const Entry& entry) : entry_(&entry) {}

  InterfaceInfo interface_info() const noexcept override {
    const bool shares = guarded(entry_->major(), false,
                                [&] { return entry_->op().updated_input(0) && knows_aliasing(entry_->major()); });
    return shares ? AliasingBuildV3::interface_info() : BuildV3::interface_info();  // NOLINT(*-parent-virtual-call)
  }
  std::int32_t aliased_input(std::int32_t output) noexcept override {
    return guarded(entry_->major(), -1, [&] {
      const std::optional<std::size_t> input = entry_->op().updated_input(as_size(output));
      return input ? static_cast<std::int32_t>(*input) : -1;
    });
  }

 private:
  const Entry* entry_;
};

class LayerV3 final : public PluginV3, public CoreV3, public SharesMemory, public RuntimeV3 {
 public:
  explicit LayerV3(Layer layer, int tactic = 0)
      : SharesMemory(layer.entry()), layer_(std::move(layer)), tactic_(tactic) {}

  Versioned* capability(Capability which) noexcept override {
    if (which == Capability::core) return static_cast<CoreV3*>(this);
    if (which == Capability::build) return static_cast<BuildV3*>(this);
    return which == Capability::runtime ? static_cast<RuntimeV3*>(this) : nullptr;
  }
  PluginV3* clone() noexcept override {
    return guarded<PluginV3*>(major(), nullptr, [&] { return new LayerV3(layer_.clone(), tactic_); });
  }

  const char* name() const noexcept override { return layer_.entry().name(); }
  const char* version() const noexcept override { return layer_.entry().version(); }
  const char* name_space() const noexcept override { return layer_.entry().name_space(); }

  std::int32_t output_count() const noexcept override { return static_cast<std::int32_t>(layer_.output_count()); }

  std::int32_t output_types(ElementType* outputs, std::int32_t output_count, const ElementType* inputs,
                            std::int32_t input_count) const noexcept override {
    return status_of(major(),
                     [&] { deliver(layer_.output_types({inputs, as_size(input_count)}), outputs, output_count); });
  }

  std::int32_t output_shapes(const Symbolic* inputs, std::int32_t input_count, const Symbolic* /*shape_inputs*/,
                             std::int32_t shape_input_count, Symbolic* outputs, std::int32_t output_count,
                             Builder& builder) noexcept override {
    return status_of(major(), [&] {
      if (shape_input_count != 0)
        refuse("it takes none of TensorRT's shape inputs; `opgraft lower` passes those that it has as plain ones");
      deliver(layer_.output_shapes(std::span(inputs, as_size(input_count)), builder), outputs, output_count);
    });
  }

  bool supports_format(std::int32_t position, const Range* tensors, std::int32_t input_count,
                       std::int32_t /*output_count*/) noexcept override {
    return guarded(major(), false, [&] {
      std::vector<Described> decided;
      for (const Range& tensor : std::span(tensors, as_size(position) + 1)) decided.push_back(describe(tensor.desc));
      return layer_.supports(decided, as_size(input_count));
    });
  }

  std::int32_t configure(const Range* /*inputs*/, std::int32_t input_count, const Range* /*outputs*/,
                         std::int32_t /*output_count*/) noexcept override {
    layer_.set_input_count(as_size(input_count));
    return status_of(major(), [&] { layer_.require_kernel(); });
  }

  std::size_t workspace_size(const Range* inputs, std::int32_t input_count, const Range* /*outputs*/,
                             std::int32_t /*output_count*/) const noexcept override {
    return guarded(major(), impossible_workspace,
                   [&] { return layer_.workspace_size(describe(inputs, as_size(input_count))); });
  }

  // TensorRT reserves tactic 0 for "no choice", so the operator's kernels are listed from 1.
  std::int32_t tactic_count() noexcept override { return kernel_count() > 1 ? kernel_count() : 0; }
  std::int32_t list_tactics(std::int32_t* tactics, std::int32_t count) noexcept override {
    return status_of(major(), [&] {
      if (count != tactic_count()) refuse("TensorRT asked for " + std::to_string(count) + " tactics");
      std::iota(tactics, tactics + count, 1);
    });
  }
  std::int32_t set_tactic(std::int32_t tactic) noexcept override {
    return status_of(major(), [&] {
      if (tactic < 0 || tactic > kernel_count()) refuse("it has no tactic " + std::to_string(tactic));
      tactic_ = std::max(tactic - 1, 0);
    });
  }

  const char* timing_cache_id() noexcept override {
    return guarded<const char*>(major(), nullptr, [&] {
      if (timing_cache_id_.empty()) {
        const std::size_t attributes = std::hash<std::string>{}(layer_.instance().serialize());
        timing_cache_id_ = std::to_string(attributes) + '/' + std::to_string(kernel_count());
      }
      return timing_cache_id_.c_str();
    });
  }

  const FieldList* fields_to_serialize() noexcept override {
    return guarded<const FieldList*>(major(), nullptr, [&] {
      state_ = layer_.serialize();
      field_ = {state_field.data(), state_.data(), FieldType::bytes, static_cast<std::int32_t>(state_.size())};
      return &fields_;
    });
  }

  PluginV3* attach(ResourceContext* /*context*/) noexcept override {
    return guarded<PluginV3*>(major(), nullptr, [&] {
      Layer attached = layer_.clone();
      attached.attach();
      return new LayerV3(std::move(attached), tactic_);
    });
  }

  std::int32_t on_shape_change(const Desc* /*inputs*/, std::int32_t input_count, const Desc* /*outputs*/,
                               std::int32_t /*output_count*/) noexcept override {
    layer_.set_input_count(as_size(input_count));
    // The builder times plugins that it has not attached, and may be capturing by the time it enqueues.
    return status_of(major(), [&] { layer_.attach(); });
  }

  std::int32_t enqueue(const Desc* input_descs, const Desc* output_descs, const void* const* inputs,
                       void* const* outputs, void* workspace, CUstream_st* stream) noexcept override {
    return status_of(major(), [&] {
      layer_.enqueue(describe(input_descs, layer_.input_count()), describe(output_descs, layer_.output_count()), inputs,
                     outputs, {.workspace = workspace, .stream = stream, .tactic = tactic_});
    });
  }

 private:
  Major major() const { return layer_.entry().major(); }
  int kernel_count() const { return layer_.entry().op().tactic_count(); }
  [[noreturn]] void refuse(const std::string& why) const { throw Error(layer_.entry().op().name() + ": " + why); }

  template <class T>
  void deliver(const std::vector<T>& results, T* outputs, std::int32_t output_count) const {
    if (results.size() != as_size(output_count)) {
      refuse("it has " + std::to_string(results.size()) + " outputs, not " + std::to_string(output_count));
    }
    std::copy(results.begin(), results.end(), outputs);
  }

  Layer layer_;
  int tactic_;
  std::string timing_cache_id_;
  std::string state_;
  Field field_{};
  FieldList fields_{1, &field_};
};

std::optional<std::string_view> saved_state(const FieldList* fields) {
  if (fields == nullptr || fields->count != 1) return std::nullopt;
  const Field& field = *fields->fields;
  if (field.name == nullptr || field.name != state_field) return std::nullopt;
  if (field.data == nullptr || field.length < 0) return std::string_view();
  return std::string_view(static_cast<const char*>(field.data), as_size(field.length));
}

class EntryV3 final : public CreatorV3 {
 public:
  explicit EntryV3(const Entry& entry) : entry_(&entry) {}

  const char* name() const noexcept override { return entry_->name(); }
  const char* version() const noexcept override { return entry_->version(); }
  const char* name_space() const noexcept override { return entry_->name_space(); }
  const FieldList* field_names() noexcept override { return entry_->declared_fields(); }

  PluginV3* create(const char* /*layer*/, const FieldList* fields, Phase /*phase*/) noexcept override {
    return guarded<PluginV3*>(entry_->major(), nullptr, [&] {
      const std::optional<std::string_view> state = saved_state(fields);
      return new LayerV3(state ? Layer::deserialize(*entry_, *state) : Layer(*entry_, fields));
    });
  }

 private:
  const Entry* entry_;
};

}  // namespace

std::unique_ptr<CreatorV3> make_creator_v3(const Entry& entry) { return std::make_unique<EntryV3>(entry); }

}  // namespace opgraft::trt
