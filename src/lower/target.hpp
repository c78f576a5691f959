// What a model is lowered for.
#pragma once

#include <cstdint>
#include <functional>

#include "opgraft/lower.hpp"
#include "tensorrt/releases/release.hpp"

namespace opgraft::lowering {

struct Target {
  trt::Release release;
  /// Of the lowered model.
  std::int64_t opset = 0;
  PluginPaths plugins;
  bool stock_plugins = false;
  /// TensorRT 8's compiler has failed on the model for want of cuBLAS, so no matrix product may reach it.
  bool own_products = false;
  /// TensorRT hands such a model's layers to that compiler, which fuses elementwise nodes and reductions.
  bool has_attention = false;
  /// Whether TensorRT's registry has a plugin for a node that no opgraft library declares. Empty where there is no
  /// TensorRT to ask.
  std::function<bool(const Node&)> has_plugin;
  /// The lowered model will be put in half precision.
  bool fp16 = false;
  bool may_use_cudnn = false;
};

}  // namespace opgraft::lowering
