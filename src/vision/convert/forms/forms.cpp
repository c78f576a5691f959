#include "vision/convert/forms/forms.hpp"

#include <algorithm>

#include "base/fail.hpp"

namespace opgraft::conversion {
namespace {

DetectorOutputs append_decode_only(TailBuilder& graph, const Network& network, const Settings& settings) {
  const Decoded decoded = append_decode(graph, network);
  const DetectorOutputs names = output_names(settings);
  const Ints boxes{decoded.count, 1, 4};
  graph.batch_output(graph.reshape(decoded.boxes, {0, decoded.count, 1, 4}), names.boxes, DataType::float32, boxes);
  graph.batch_output(decoded.scores, names.scores, DataType::float32, {decoded.count, network.decoding.classes});
  return names;
}

DetectorOutputs append_outputs(TailBuilder& graph, const Network& network, const Settings& settings) {
  const NmsForm nms = settings[&ConvertOptions::nms];
  if (nms == NmsForm::fused) return append_detect(graph, network, settings);
  if (nms == NmsForm::onnx) return append_onnx_nms(graph, network, settings);
  if (nms == NmsForm::none) return append_decode_only(graph, network, settings);
  if (!network.decoding.needs_nms) {
    fail("this model's boxes are final and need no NMS: --outputs gives them the classic outputs instead");
  }
  return append_stock_nms(graph, network, settings);
}

}  // namespace

DetectorOutputs append_form(TailBuilder& graph, const Network& network, const Settings& settings) {
  Settings effective = settings;
  if (network.decoding.multi_label) effective.stored.multi_label = true;
  if (!network.decoding.needs_nms) effective.stored.agnostic = false;
  return append_outputs(graph, network, effective);
}

DetectorOutputs output_names(OutputStyle style) {
  if (style == OutputStyle::batched) return {"num_detections", "nmsed_boxes", "nmsed_scores", "nmsed_classes"};
  if (style == OutputStyle::efficient) return {"num_dets", "det_boxes", "det_scores", "det_classes"};
  return {};
}

DetectorOutputs output_names(const Settings& settings) {
  const NmsForm nms = settings[&ConvertOptions::nms];
  if (nms == NmsForm::none) return {.count = {}, .classes = {}};
  if (nms == NmsForm::batched) return output_names(OutputStyle::batched);
  return output_names(nms == NmsForm::efficient ? OutputStyle::efficient : settings[&ConvertOptions::outputs]);
}

void declare_outputs(TailBuilder& graph, const DetectorOutputs& values, const DetectorOutputs& names, int count,
                     DataType class_type) {
  graph.batch_output(values.count, names.count, DataType::int32, {1});
  graph.batch_output(values.boxes, names.boxes, DataType::float32, {count, 4});
  graph.batch_output(values.scores, names.scores, DataType::float32, {count});
  graph.batch_output(values.classes, names.classes, class_type, {count});
}

Candidates select_candidates(TailBuilder& graph, const std::string& scores, int classes, const Settings& settings) {
  Candidates candidates{scores, settings[&ConvertOptions::score]};
  const auto keep_where = [&](const std::string& condition) {
    candidates.scores = graph.add("Where", {condition, candidates.scores, graph.scalar(-1)});
  };
  if (!settings[&ConvertOptions::multi_label] && classes > 1) {
    const std::string best = graph.add("ArgMax", {scores}, {{"axis", std::int64_t{2}}});
    keep_where(graph.add("Equal", {graph.cast(best, DataType::float32), graph.counting(classes)}));
  }
  if (!settings.class_scores.empty() || !settings.classes.empty()) {
    constexpr float unreachable = 2;
    const Floats wanted = settings.thresholds(classes);
    Floats thresholds = settings.classes.empty() ? wanted : Floats(classes, unreachable);
    for (const int number : settings.classes) thresholds[number] = wanted[number];
    candidates.threshold = std::ranges::min(thresholds);
    keep_where(graph.add("Greater", {scores, graph.floats({classes}, std::move(thresholds))}));
  }
  return candidates;
}

}  // namespace opgraft::conversion
