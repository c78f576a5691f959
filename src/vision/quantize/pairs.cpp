#include "vision/quantize/pairs.hpp"

#include <algorithm>
#include <cmath>

namespace opgraft::quantization {

const std::string& Pairs::activation(const std::string& tensor) {
  std::string& result = written_[tensor];
  if (result.empty()) result = add_pair(tensor, Constant::scalar(scales_.at(tensor)));
  return result;
}

const std::string& Pairs::weights(const Node& convolution, const GraphIndex& index) {
  const std::string& tensor = convolution.inputs[1];
  std::string& result = written_[tensor];
  if (!result.empty()) return result;
  Floats steps = weight_scales(*index.constant(tensor));
  if (const Constant* bias = index.constant(convolution.input(2));
      bias != nullptr && std::cmp_equal(bias->size(), steps.size())) {
    // Runtimes hold a bias in 32 bits, counted in the product of the two scales.
    const float reach = scales_.at(convolution.inputs[0]) * 0x1p30F;
    std::ranges::transform(steps, bias->floats(), steps.begin(),
                           [&](float step, float value) { return std::max(step, std::abs(value) / reach); });
  }
  return result = add_pair(tensor, Constant::list(std::move(steps)));
}

std::string Pairs::add_pair(const std::string& tensor, const Constant& scale) {
  std::vector<Attribute> axis;
  if (!scale.dims().empty()) axis.emplace_back("axis", std::int64_t{0});
  const std::string step = builder_->constant(scale, tensor + "_scale");
  const std::string zero = builder_->constant(Tensor(DataType::int8, scale.dims()), tensor + "_zero");
  const std::string levels = builder_->add("QuantizeLinear", {tensor, step, zero}, axis, tensor + "_int8");
  return builder_->add("DequantizeLinear", {levels, step, zero}, axis, tensor + "_rounded");
}

}  // namespace opgraft::quantization
