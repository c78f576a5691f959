#include "vision/quantize/pairs.hpp"

namespace opgraft::quantization {

const std::string& Pairs::activation(const std::string& tensor) {
  std::string& result = written_[tensor];
  if (result.empty()) result = add_pair(tensor, Constant::scalar(scales_.at(tensor)));
  return result;
}

const std::string& Pairs::weights(const std::string& tensor, const Constant& values) {
  std::string& result = written_[tensor];
  if (result.empty()) result = add_pair(tensor, Constant::list(weight_scales(values)));
  return result;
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
