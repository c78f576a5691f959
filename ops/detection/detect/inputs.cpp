#include "inputs.hpp"

#include "call_thresholds.hpp"

namespace opgraft::ops {

std::vector<std::pair<int, nms::Problem<nms::HeadSource>>> DetectInputs::split(
    const nms::Problem<nms::HeadSource>& whole) const {
  CallThresholds* call = call_thresholds();
  if (call == nullptr || call->count < 1) return {{0, whole}};
  call->took_score = true;
  call->took_iou = suppress;

  const auto pair_of = [&](int image) { return call->pairs[std::min(image, call->count - 1)]; };
  std::vector<std::pair<int, nms::Problem<nms::HeadSource>>> parts;
  for (int first = 0, end = 0; first < whole.images; first = end) {
    const ThresholdPair pair = pair_of(first);
    for (end = first + 1; end < whole.images && pair_of(end) == pair;) ++end;
    nms::Problem<nms::HeadSource>& part = parts.emplace_back(first, whole).second;
    part.images = end - first;
    part.results = whole.results.from_image(first);
    for (nms::Head& head : part.source.heads) {
      for (nms::Field* field : {&head.box, &head.objectness, &head.classes}) *field = field->from_image(first);
    }
    if (pair.score >= 0) set_score(part.source, pair.score);
    if (pair.iou >= 0) set_iou(part.rules, pair.iou);
  }
  return parts;
}

}  // namespace opgraft::ops
