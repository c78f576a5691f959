#pragma once

#include <span>

#include "vision/tasks/task.hpp"

namespace opgraft::detector {

/// Turns a batch's outputs into detections, by each task that the model has.
class OutputReader {
 public:
  /// Refuses a model whose inputs and outputs are not those that `info` describes. `info` must outlive the reader.
  OutputReader(const DetectorInfo& info, std::span<const TensorInfo> inputs, std::span<const TensorInfo> outputs);

  /// The detections in row `index`, whichever NMS form wrote them, in the pixels of `picture`.
  Detections read(const Tensors& outputs, std::size_t index, const ImageView& picture, Lane& lane) const;
  /// Empty if no output has that role.
  Dims dims(std::string_view role) const;

 private:
  const DetectorInfo& info_;
  std::vector<RoleTensor> roles_;
  std::vector<TensorInfo> outputs_;
  std::vector<const tasks::Task*> tasks_;
};

}  // namespace opgraft::detector
