// Writes QuantizeLinear and DequantizeLinear in the one form that every TensorRT takes: symmetric, with the zero point
// written out, and with weights that are still floats.
#pragma once

#include "vision/quantize/ranges.hpp"

namespace opgraft::quantization {

/// Each returns the name of the dequantised tensor, which is written once.
class Pairs {
 public:
  Pairs(GraphBuilder& builder, Scales scales) : builder_(&builder), scales_(std::move(scales)) {}

  const std::string& activation(const std::string& tensor);
  const std::string& weights(const Node& convolution, const GraphIndex& index);

 private:
  std::string add_pair(const std::string& tensor, const Constant& scale);

  GraphBuilder* builder_;
  Scales scales_;
  std::map<std::string, std::string> written_;
};

}  // namespace opgraft::quantization
