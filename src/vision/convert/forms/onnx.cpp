// The form that needs no plugin. Its outputs are padded as Detect's are.
#include "vision/convert/forms/forms.hpp"

namespace opgraft::conversion {
namespace {

/// The image, class and row of each detection: [S,3]. `scores` is [B,C,N].
std::string choose(TailBuilder& graph, const std::string& boxes, const std::string& scores, float threshold,
                   const Settings& settings, bool suppress) {
  if (!suppress) {
    return graph.transpose(graph.add("NonZero", {graph.add("Greater", {scores, graph.scalar(threshold)})}), {1, 0});
  }
  return graph.add("NonMaxSuppression",
                   {boxes, scores, graph.ints({settings[&ConvertOptions::max_detections]}),
                    graph.floats({1}, {settings[&ConvertOptions::iou]}), graph.floats({1}, {threshold})});
}

}  // namespace

DetectorOutputs append_onnx_nms(TailBuilder& graph, const Network& network, const Settings& settings) {
  const Decoded decoded = append_decode(graph, network);
  auto [scores, threshold] = select_candidates(graph, decoded.scores, network.decoding.classes, settings);

  // Across classes, a box's best label suppresses its others, so all can compete as one class.
  std::string best;
  if (settings[&ConvertOptions::agnostic]) {
    best = graph.add("ArgMax", {scores}, {{"axis", std::int64_t{2}}});
    scores = graph.add("GatherElements", {scores, best}, {{"axis", std::int64_t{2}}});
  }
  const std::string chosen =
      choose(graph, decoded.boxes, graph.transpose(scores, {0, 2, 1}), threshold, settings, network.decoding.needs_nms);

  const std::string row = graph.gather(chosen, 1, {0, 2});
  const std::string box = graph.add("GatherND", {decoded.boxes, row});
  const std::string score =
      graph.add("GatherND", {graph.reshape(scores, {0, 0, 0, 1}), graph.gather(chosen, 1, {0, 2, 1})});
  const std::string label =
      settings[&ConvertOptions::agnostic] ? graph.add("GatherND", {best, row}) : graph.gather(chosen, 1, {1});
  const std::string rows = rows_per_image(graph, graph.cast(graph.gather(chosen, 1, {0}), DataType::float32),
                                          graph.concat({box, score, graph.cast(label, DataType::float32)}, 1),
                                          settings[&ConvertOptions::max_detections]);

  const std::string classes = graph.reshape(graph.slice(rows, 2, 5, 6), {0, -1});
  const std::string used = graph.cast(graph.add("Greater", {classes, graph.scalar(-1)}), DataType::float32);
  const DetectorOutputs values{graph.cast(graph.sum(used, 1), DataType::int32), graph.slice(rows, 2, 0, 4),
                               graph.reshape(graph.slice(rows, 2, 4, 5), {0, -1}),
                               graph.cast(classes, DataType::int32)};
  const DetectorOutputs names = output_names(OutputStyle::detect);
  declare_outputs(graph, values, names, settings[&ConvertOptions::max_detections], DataType::int32);
  return names;
}

}  // namespace opgraft::conversion
