#include "vision/detector/outputs.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "vision/detector/preprocessor.hpp"

namespace opgraft::detector {
namespace {

/// The first `count` elements of a row, converted.
template <class T>
std::vector<T> read_row(const Tensors& outputs, const std::string& name, std::size_t index, std::size_t count) {
  Tensor output = outputs.at(name);
  const std::size_t rows = output.dims().empty() ? 0 : output.dims().front();
  if (index >= rows || count > output.size() / rows) {
    fail("the output '{}' of shape {} lacks the {} values of image {}", name, to_string(output.dims()), count, index);
  }
  const auto bytes = output.bytes().subspan(index * (output.bytes().size() / rows), count * size_of(output.type()));
  return Tensor::wrap(output.type(), {static_cast<std::int64_t>(count)}, bytes).to_vector<T>();
}

}  // namespace

void check_interface(const DetectorInfo& info, std::span<const TensorInfo> inputs,
                     std::span<const TensorInfo> outputs) {
  const DetectorOutputs& names = info.outputs;
  if (names.count.empty())
    fail("the model was converted with --nms none, so it names no detections; use 'opgraft run'");
  if (inputs.size() != 1 || inputs.front().name != info.input || inputs.front().dims.size() != 4) {
    fail("the model was converted with one input, '{}' of rank 4, but has been changed since", info.input);
  }
  for (const std::string& name : {names.count, names.boxes, names.scores, names.classes}) {
    if (std::ranges::count(outputs, name, &TensorInfo::name) == 0) {
      fail("the model was converted with an output '{}', but has been changed since", name);
    }
  }
}

Detections read_detections(const DetectorInfo& info, const Tensors& outputs, std::size_t index,
                           const ImageView& picture) {
  const DetectorOutputs& names = info.outputs;
  const std::size_t count = std::max(0, read_row<std::int32_t>(outputs, names.count, index, 1).front());
  const auto corners = read_row<float>(outputs, names.boxes, index, 4 * count);
  const auto scores = read_row<float>(outputs, names.scores, index, count);
  const auto classes = read_row<std::int32_t>(outputs, names.classes, index, count);
  const float x_scale = names.normalized ? info.preprocessing.width : 1;
  const float y_scale = names.normalized ? info.preprocessing.height : 1;

  Detections detections;
  detections.reserve(count);
  for (std::size_t i = 0; i < count; ++i) {
    const float* corner = &corners[4 * i];
    const Box box{corner[0] * x_scale, corner[1] * y_scale, corner[2] * x_scale, corner[3] * y_scale};
    const bool named = classes[i] >= 0 && classes[i] < std::ssize(info.names);
    detections.push_back({.class_id = classes[i],
                          .name = named ? info.names[classes[i]] : std::to_string(classes[i]),
                          .score = scores[i],
                          .box = to_picture(box, info.preprocessing, picture)});
  }
  return detections;
}

}  // namespace opgraft::detector
