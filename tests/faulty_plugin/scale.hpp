// A small hand-written plugin for `opgraft check` to examine. It is correct unless the environment variable
// PLUGIN_FAULT names one of its faults, so each faulty plugin and its mended twin differ in one `if`.
//
//   input   x [B,N]
//   outputs y [B,N] = gain * x + shift + x[the index that x holds],  count [1] of the elements above one half
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "kernel.hpp"
#include "tensorrt/abi/expressions.hpp"
#include "tensorrt/abi/version.hpp"

namespace faulty {

namespace trt = opgraft::trt;

bool fault(std::string_view name);
void run_on_cpu();

struct Settings {
  float gain;
  std::int32_t shift;
};

/// What the V2 and the V3 plugin have in common.
class Scale {
 public:
  static constexpr const char* name = "Scale";
  static constexpr const char* version = "1";
  static constexpr const char* home = "acme";
  static const trt::FieldList* field_names();

  static std::optional<Scale> from_fields(const trt::FieldList& fields);
  static std::optional<Scale> from_state(const void* data, std::size_t size);
  Scale clone() const;
  Scale for_context() const;

  const char* name_space() const { return name_space_.c_str(); }
  std::string state() const;
  void initialize();

  static trt::ElementType output_type(std::int32_t output, trt::ElementType input);
  static bool supports(std::int32_t position, const auto& desc_at) {
    const auto& desc = desc_at(position);
    if (fault("reads_past_pos") && position == 0 && desc_at(1).type != desc.type) return false;
    if (fault("accepts_everything")) return true;
    if (desc.format != trt::TensorFormat::linear) return false;
    if (position == 0 && fault("accepts_half")) return desc.type <= trt::ElementType::float16;
    return desc.type == (position == 0   ? trt::ElementType::float32
                         : position == 1 ? desc_at(0).type
                                         : trt::ElementType::int32);
  }

  template <class E>
  static trt::SymbolicExtents<E> output_shape(std::int32_t output, trt::SymbolicExtents<E> x,
                                              trt::ExpressionBuilder<E>& builder) {
    if (output == 1) return {1, {builder.impl().constant(1)}};
    const trt::ExpressionImpl<E>& batch = x.extent[0]->impl();
    if (fault("takes_constant")) x.extent[0] = builder.impl().constant(batch.constant_value());
    if (fault("literal_minus_one") && !batch.is_constant()) x.extent[0] = builder.impl().constant(-1);
    if (fault("output_too_small")) x.extent[0] = builder.impl().constant(1);
    return x;
  }

  static std::size_t workspace_size(std::int64_t batch);
  std::int32_t enqueue(std::int64_t count, const void* const* inputs, void* const* outputs, void* workspace,
                       CUstream_st* stream) const;

 private:
  Scale() = default;
  float gain() const { return lent_gain_ != nullptr ? *lent_gain_ : settings_.gain; }

  Settings settings_{1, 0};
  std::string name_space_ = home;
  const float* lent_gain_ = nullptr;
  bool initialized_ = true;
  std::shared_ptr<void> resource_;
};

void* creator_v2(trt::Major major);
void* creator_v3();

}  // namespace faulty
