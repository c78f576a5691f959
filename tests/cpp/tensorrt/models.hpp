// Small models for the engine tests.
#pragma once

#include "opgraft/graph.hpp"
#include "support/support.hpp"

namespace opgraft::test {

inline std::filesystem::path probe_library() { return build_dir() / "tests/libtensorrt_probes.so"; }

inline Node node_in(const std::string& domain, Node node) {
  node.domain = domain;
  return node;
}

/// A model of one node, whose inputs and outputs are the graph's.
inline Model model_of(Node node, std::vector<ValueInfo> inputs, std::vector<ValueInfo> outputs) {
  Model model = Model::create("test");
  if (!node.domain.empty()) model.set_opset(node.domain, 1);
  model.graph.inputs = std::move(inputs);
  model.graph.outputs = std::move(outputs);
  model.graph.nodes.push_back(std::move(node));
  return model;
}

/// 0, 1, 2 ... 49, 0, 1 ..., which every type holds exactly.
inline Tensor ramp(const Dims& dims, float first = 0) {
  Floats values(element_count(dims));
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = first + static_cast<float>(i % 50);
  return {dims, values};
}

inline Floats times(float gain, const Tensor& tensor) {
  Floats values = tensor.to_vector<float>();
  for (float& value : values) value *= gain;
  return values;
}

}  // namespace opgraft::test
