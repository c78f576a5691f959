// The changes that a model needs on its way to TensorRT's ONNX parser. None of this needs TensorRT or a GPU.
#pragma once

#include <set>
#include <string>

#include "lower/lowered.hpp"
#include "opgraft/engine.hpp"
#include "opgraft/graph.hpp"
#include "tensorrt/abi/version.hpp"

namespace opgraft::trt {

struct PreparedModel {
  Model model;
  /// The plan's label, with room for its mark of independent rows.
  std::string network_name;
  /// The precisions that the builder must be allowed, because the options ask for them or the model uses them.
  bool fp16 = false;
  bool bf16 = false;
  bool int8 = false;
  /// Whether a plugin updates an input in place, and this TensorRT can let it.
  bool aliases = false;
  /// The first outputs of the main graph's nodes that must compute in float32 even so.
  std::set<std::string, std::less<>> float32_nodes = {};
};

/// Lowers and labels the model. `tensorrt` is of a supported major.
PreparedModel prepare(const Model& model, const BuildOptions& options, Version tensorrt,
                      lowering::BuilderFacts builder = {});

}  // namespace opgraft::trt
