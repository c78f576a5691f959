#include "vision/detector/outputs.hpp"

#include <algorithm>

#include "base/fail.hpp"

namespace opgraft::detector {

OutputReader::OutputReader(const DetectorInfo& info, std::span<const TensorInfo> inputs,
                           std::span<const TensorInfo> outputs)
    : info_(info), roles_(info.outputs.all()), outputs_(outputs.begin(), outputs.end()) {
  if (info.outputs.count.empty()) {
    fail("the model was converted with --nms none, so it names no detections; use 'opgraft run'");
  }
  if (inputs.size() != 1 || inputs.front().name != info.input || inputs.front().dims.size() != 4) {
    fail("the model was converted with one input, '{}' of rank 4, but has been changed since", info.input);
  }
  for (const RoleTensor& output : roles_) {
    if (std::ranges::count(outputs, output.tensor, &TensorInfo::name) == 0) {
      fail("the model was converted with an output '{}', but has been changed since", output.tensor);
    }
  }
  tasks_ = tasks::tasks_of(info.outputs);
}

Dims OutputReader::dims(std::string_view role) const {
  const std::optional<RoleTensor> output = info_.outputs.find(role);
  return output ? std::ranges::find(outputs_, output->tensor, &TensorInfo::name)->dims : Dims();
}

Detections OutputReader::read(const Tensors& outputs, std::size_t index, const ImageView& picture, Lane& lane) const {
  const tasks::ImageOutputs image(info_, roles_, outputs, index, picture, lane);
  Detections detections;
  for (const tasks::Task* task : tasks_) task->decode(image, detections);
  return detections;
}

}  // namespace opgraft::detector
