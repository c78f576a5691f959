// The classic forms, which NVIDIA's own plugins run.
#include <algorithm>

#include "base/fail.hpp"
#include "vision/convert/forms/forms.hpp"

namespace opgraft::conversion {
namespace {

// BatchedNMS considers topK boxes per class. NVIDIA's needs keepTopK <= topK <= the number of boxes, and 4096 at most.
constexpr std::int64_t usual_top_k = 1000;
constexpr std::int64_t largest_top_k = 4096;

Node batched_nms(const Decoded& decoded, int classes, const Candidates& candidates, float iou, std::int64_t keep) {
  if (keep > largest_top_k) fail("BatchedNMS keeps at most {} boxes, but --max-det asks for {}", largest_top_k, keep);
  return {"BatchedNMSDynamic_TRT",
          {},
          {},
          {{"shareLocation", std::int64_t{1}},
           {"backgroundLabelId", std::int64_t{-1}},
           {"numClasses", std::int64_t{classes}},
           {"topK", std::min(decoded.count, std::max(keep, usual_top_k))},
           {"keepTopK", keep},
           {"scoreThreshold", candidates.threshold},
           {"iouThreshold", iou},
           {"isNormalized", std::int64_t{1}},  // Plain IoU, with no pixel added to a side, whatever the unit.
           {"clipBoxes", std::int64_t{0}}}};
}

Node efficient_nms(const Candidates& candidates, const Settings& settings) {
  if (settings[&ConvertOptions::iou] == 0) fail("EfficientNMS needs --iou above 0");
  return {"EfficientNMS_TRT",
          {},
          {},
          {{"score_threshold", candidates.threshold},
           {"iou_threshold", settings[&ConvertOptions::iou]},
           {"max_output_boxes", std::int64_t{settings[&ConvertOptions::max_detections]}},
           {"background_class", std::int64_t{-1}},
           {"score_activation", std::int64_t{0}},
           {"box_coding", std::int64_t{0}},
           {"class_agnostic", std::int64_t{settings[&ConvertOptions::agnostic] ? 1 : 0}}}};
}

}  // namespace

DetectorOutputs append_stock_nms(TailBuilder& graph, const Network& network, const Settings& settings) {
  const bool batched = settings[&ConvertOptions::nms] == NmsForm::batched;
  const int classes = network.decoding.classes;
  const Decoded decoded = append_decode(graph, network);
  const Candidates candidates = select_candidates(graph, decoded.scores, classes, settings);
  const int most = settings[&ConvertOptions::max_detections];
  const int keep = batched ? std::min<std::int64_t>(most, decoded.count) : most;

  const DetectorOutputs names = output_names(batched ? OutputStyle::batched : OutputStyle::efficient);
  const DetectorOutputs values{graph.unique_name(names.count), graph.unique_name(names.boxes),
                               graph.unique_name(names.scores), graph.unique_name(names.classes)};
  Node node = batched ? batched_nms(decoded, classes, candidates, settings[&ConvertOptions::iou], keep)
                      : efficient_nms(candidates, settings);
  node.name = "nms";
  node.domain = "TRT";
  node.inputs = {graph.reshape(decoded.boxes, {0, decoded.count, 1, 4}), candidates.scores};
  node.outputs = {values.count, values.boxes, values.scores, values.classes};
  node.set("plugin_version", "1");
  node.set("plugin_namespace", "");
  graph.add(std::move(node));
  declare_outputs(graph, values, names, keep, batched ? DataType::float32 : DataType::int32);
  return names;
}

}  // namespace opgraft::conversion
