// Which plugins this process's TensorRT has.
#pragma once

#include <functional>

#include "opgraft/graph.hpp"

namespace opgraft::trt {

/// Tells whether a node names one of NVIDIA's plugins, a built-in operator or a plugin of `plugins`. It needs no GPU,
/// and fails if TensorRT is not installed.
std::function<bool(const Node&)> plugin_finder(const PluginPaths& plugins);

}  // namespace opgraft::trt
