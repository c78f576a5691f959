#include "scale.hpp"

#include <array>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <thread>

namespace faulty {
namespace {

bool on_cpu = false;
Settings last_settings{1, 0};

template <class T>
void read(const trt::Field& field, T& value) {
  if (fault("ignores_field_type")) {
    std::memcpy(&value, field.data, sizeof value);
  } else if (field.type == trt::FieldType::float32) {
    value = static_cast<T>(*static_cast<const float*>(field.data));
  } else if (field.type == trt::FieldType::int32) {
    value = static_cast<T>(*static_cast<const std::int32_t*>(field.data));
  }
}

}  // namespace

bool fault(std::string_view name) {
  const char* chosen = std::getenv("PLUGIN_FAULT");
  return chosen != nullptr && name == chosen;
}

void run_on_cpu() { on_cpu = true; }

const trt::FieldList* Scale::field_names() {
  static const std::array<trt::Field, 2> fields{
      {{"gain", nullptr, trt::FieldType::float32, 1}, {"shift", nullptr, trt::FieldType::int32, 1}}};
  static const trt::FieldList list{fault("undeclared_attribute") ? 1 : 2, fields.data()};
  return &list;
}

std::optional<Scale> Scale::from_fields(const trt::FieldList& fields) {
  if (fault("aborts_without_attribute") && fields.count < 2) {
    std::fputs("assertion failed: two fields\n", stderr);
    std::abort();
  }
  Scale scale;
  if (fault("inherits_attribute")) scale.settings_ = last_settings;
  if (fault("uninitialised_attribute")) scale.settings_ = *std::make_unique_for_overwrite<Settings>();
  for (std::int32_t index = 0; index < fields.count; ++index) {
    const trt::Field& field = fields.fields[index];
    const std::string_view field_name = field.name;
    if (field_name == "gain") read(field, scale.settings_.gain);
    if (field_name == "shift") read(field, scale.settings_.shift);
    if (field_name == "gain" && field.type == trt::FieldType::float32 && fault("keeps_field_pointer")) {
      scale.lent_gain_ = static_cast<const float*>(field.data);
    }
  }
  last_settings = scale.settings_;
  scale.resource_ = {std::malloc(64), [](void* memory) {
                       if (!fault("leaks")) std::free(memory);
                     }};
#if OPGRAFT_WITH_CUDA
  if (fault("leaks_device_memory")) leak_device_memory();
#endif
  return scale;
}

std::string Scale::state() const {
  const Settings settings{gain(), settings_.shift};
  return {reinterpret_cast<const char*>(&settings), fault("state_in_global") ? sizeof settings.gain : sizeof settings};
}

std::optional<Scale> Scale::from_state(const void* data, std::size_t size) {
  Scale scale;
  if (fault("state_in_global")) scale.settings_ = last_settings;
  std::memcpy(&scale.settings_, data, std::min(size, sizeof(Settings)));
  if (fault("reads_past_state")) scale.settings_.shift += static_cast<const volatile char*>(data)[size];
  if (fault("keeps_state_pointer")) scale.lent_gain_ = static_cast<const float*>(data);
  return scale;
}

Scale Scale::clone() const {
  Scale copy = *this;
  if (fault("clone_drops_namespace")) copy.name_space_.clear();
  if (fault("clone_drops_member")) copy.settings_.shift = 0;
  if (fault("frees_twice") && resource_) copy.resource_ = {resource_.get(), std::free};
  return copy;
}

Scale Scale::for_context() const {
  Scale copy = *this;
  if (fault("context_needs_initialize")) copy.initialized_ = false;
  return copy;
}

void Scale::initialize() { initialized_ = true; }

trt::ElementType Scale::output_type(std::int32_t output, trt::ElementType input) {
  if (output == 0) return fault("declares_wrong_type") ? trt::ElementType::float16 : input;
  return trt::ElementType::int32;
}

std::size_t Scale::workspace_size(std::int64_t batch) {
  if (fault("workspace_shrinks")) return sizeof(std::int32_t) + 64 / batch;
  return fault("no_workspace") ? 0 : sizeof(std::int32_t);
}

std::int32_t Scale::enqueue(std::int64_t count, const void* const* inputs, void* const* outputs, void* workspace,
                            [[maybe_unused]] CUstream_st* stream) const {
  if (!initialized_ || (count == 0 && fault("refuses_empty"))) return 1;
  if (count == 0 && fault("empty_leaves_count")) return 0;
  const Kernel kernel{.x = static_cast<const float*>(inputs[0]),
                      .y = static_cast<float*>(outputs[0]),
                      .above_half = static_cast<std::int32_t*>(outputs[1]),
                      .counter = static_cast<std::int32_t*>(workspace),
                      .count = count,
                      .gain = gain(),
                      .shift = static_cast<float>(settings_.shift),
                      .clears_counter = !fault("trusts_workspace"),
                      .bounds_index = !fault("trusts_index")};
#if OPGRAFT_WITH_CUDA
  if (!on_cpu) return launch(kernel, fault("default_stream") ? nullptr : stream, fault("synchronizes"));
#endif
  while (fault("hangs_on_nan") && count > 0 && std::isnan(kernel.x[0]))
    std::this_thread::sleep_for(std::chrono::seconds(1));
  kernel();
  return 0;
}

}  // namespace faulty
