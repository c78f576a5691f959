// The plugin nodes of an ONNX model. The worker reads it, since inferring its shapes may run the library's code.
#pragma once

#include <vector>

#include "check/driver/protocol.hpp"

namespace opgraft::check {

/// What TensorRT's ONNX parser would hand to each node that one of `plugins` serves, in subgraphs too.
void add_model_nodes(const Task& task, bool has_operators, std::vector<PluginDescription>& plugins);

}  // namespace opgraft::check
