#include "runtime/tensorrt/pinning.hpp"

#include <algorithm>
#include <array>

#include "tensorrt/abi/builder.hpp"

namespace opgraft::trt {
namespace {

/// These take their types from their weights or their neighbours.
constexpr std::array unpinnable_layers{
    layer_type::constant,           layer_type::quantize,        layer_type::dequantize,
    layer_type::trip_limit,         layer_type::recurrence,      layer_type::iterator,
    layer_type::loop_output,        layer_type::condition,       layer_type::conditional_input,
    layer_type::conditional_output, layer_type::attention_input, layer_type::attention_output,
};

/// TensorRT refuses a type for a tensor from which it computes shapes.
bool is_float32_data(Handle tensor) {
  return tensor && tensor.call(tensor_method::type) == ElementType::float32 &&
         !tensor.call(tensor_method::is_shape_tensor);
}

bool reads_only_float32_data(Handle layer) {
  const std::int32_t count = layer.call(layer_method::input_count);
  for (std::int32_t i = 0; i < count; ++i) {
    const Handle input = layer.sibling(layer.call(layer_method::input, i));
    if (input && !is_float32_data(input)) return false;
  }
  return count > 0;
}

}  // namespace

bool pin_to_float32(Handle layer) {
  const std::int32_t type = layer.call(layer_method::type);
  if (std::ranges::any_of(unpinnable_layers, [&](PerMajor each) { return each[layer.major()] == type; })) return false;
  const std::int32_t outputs = layer.call(layer_method::output_count);
  std::int32_t pinned = 0;
  for (std::int32_t i = 0; i < outputs; ++i) {
    if (!is_float32_data(layer.sibling(layer.call(layer_method::output, i)))) continue;
    layer.call(layer_method::set_output_type, i, ElementType::float32);
    ++pinned;
  }
  // A layer's precision binds all of its tensors, so one with integers or halves among them would get no format.
  if (pinned == outputs && reads_only_float32_data(layer))
    layer.call(layer_method::set_precision, ElementType::float32);
  return pinned > 0;
}

}  // namespace opgraft::trt
