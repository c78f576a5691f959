// Recognises a detector's ONNX export, or fails with what it saw.
#pragma once

#include <optional>

#include "vision/layouts/export.hpp"

namespace opgraft::conversion {

/// For a model that ends in an NMS plugin, which it keeps: sets that node's thresholds and describes its outputs.
/// Of the decoding it gives only the number of classes, or 0 if the graph does not show it.
std::optional<Network> adopt_nms_plugin(Export& original);

/// Reads the model by the one layout that fits it best.
Network read_export(Export& original);

/// A line that says what was recognised.
std::string describe(const Network& network);

}  // namespace opgraft::conversion
