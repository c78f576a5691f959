#pragma once

#include <span>

#include "opgraft/detector.hpp"

namespace opgraft::detector {

/// Refuses a model whose inputs and outputs are not those that `info` describes.
void check_interface(const DetectorInfo& info, std::span<const TensorInfo> inputs, std::span<const TensorInfo> outputs);

/// The detections in row `index` of a batch's outputs, whichever NMS form wrote them, in the pixels of `picture`.
Detections read_detections(const DetectorInfo& info, const Tensors& outputs, std::size_t index,
                           const ImageView& picture);

}  // namespace opgraft::detector
