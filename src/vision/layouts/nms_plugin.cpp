// Exports that already end in BatchedNMS or EfficientNMS.
#include <algorithm>

#include "base/fail.hpp"
#include "base/options/spelling.hpp"
#include "opgraft/limits.hpp"
#include "vision/convert/settings.hpp"
#include "vision/layouts/exports.hpp"

namespace opgraft::conversion {
namespace {

bool is_batched(const Node& node) {
  return node.op_type == "BatchedNMS_TRT" || node.op_type == "BatchedNMSDynamic_TRT";
}
bool is_efficient(const Node& node) {
  return node.op_type == "EfficientNMS_TRT" || node.op_type == "EfficientIdxNMS_TRT";
}

void refuse_other_settings(const Node& node, const ConvertOptions& options) {
  const NmsForm own = is_batched(node) ? NmsForm::batched : NmsForm::efficient;
  const std::initializer_list<std::pair<bool, std::string_view>> flags{
      {options.nms.value_or(own) != own, "--nms"},
      {options.outputs.has_value(), "--outputs"},
      {!options.multi_label.value_or(true), "--best-class"},
      {options.diou.value_or(false), "--diou"},
      {options.agnostic.value_or(false) && is_batched(node), "--agnostic"},
      {!options.class_scores.empty(), "--class-score"},
      {!options.classes.empty(), "--classes"},
      {!options.anchors.empty(), "--anchors"}};
  for (const auto& [given, flag] : flags) {
    if (given)
      fail("{} does not apply: the model already ends in {}; export it without NMS", options::spelled(flag),
           node.op_type);
  }
}

void set_thresholds(Model& model, Node& node, const ConvertOptions& options) {
  const bool batched = is_batched(node);
  if (options.score) node.set(batched ? "scoreThreshold" : "score_threshold", *options.score);
  if (options.iou) node.set(batched ? "iouThreshold" : "iou_threshold", *options.iou);
  if (options.agnostic && !batched) node.set("class_agnostic", std::int64_t{*options.agnostic ? 1 : 0});
  if (!options.max_detections) return;
  node.set(batched ? "keepTopK" : "max_output_boxes", std::int64_t{*options.max_detections});
  for (ValueInfo& output : model.graph.outputs) output.shape.reset();
  model.graph.values.clear();
  tidy(model, options.plugins);
}

}  // namespace

std::optional<Network> adopt_nms_plugin(Export& original) {
  std::deque<Node>& nodes = original.model().graph.nodes;
  const auto node = std::ranges::find_if(nodes, [](const Node& n) { return is_batched(n) || is_efficient(n); });
  if (node == nodes.end()) {
    for (const std::string_view other : {"TRTBatchedNMS", "EfficientNMS_ONNX_TRT", "TRT_PluginV2", "Detect"}) {
      if (original.find_node(other) == nullptr) continue;
      original.refuse(fmt::format("it already has a {} node, so it takes no NMS; build or run it as it is", other));
    }
    return std::nullopt;
  }
  const Strings& outputs = node->outputs;
  const auto is_output = [&](const std::string& name) { return original.index().is_output(name); };
  if (outputs.size() < 4 || !std::all_of(outputs.begin(), outputs.begin() + 4, is_output)) {
    original.refuse(
        fmt::format("it goes on after its {} node, so it takes no NMS; build or run it as it is", node->op_type));
  }
  const ConvertOptions& options = original.options();
  refuse_other_settings(*node, options);

  // Published BatchedNMS graphs mostly come from Darknet, and clipping to the unit square implies normalised boxes.
  const bool normalized = is_batched(*node) && node->get<std::int64_t>("clipBoxes").value_or(1) != 0;
  const Family* given = original.given_family();
  DetectorInfo info = original.info(given != nullptr ? *given : find_family(normalized ? "yolov3" : "yolov5"));
  info.outputs = {outputs[0], outputs[1], outputs[2], outputs[3], normalized};
  if (const auto earlier = detector_info(original.model()); earlier && given == nullptr) {
    info.family = earlier->family;
    info.preprocessing = earlier->preprocessing;
    if (options.names.empty()) info.names = earlier->names;
  } else if (given == nullptr && !options.fit) {
    warn("the model ends in {} and is kept as it is, with the pre-processing of {}; --family or --fit gives another",
         node->op_type, info.family);
  }
  override_preprocessing(info.preprocessing, options);
  const Dims scores = original.index().info(node->input(1)).dims();
  const bool counted = scores.size() > 2 && scores[2] >= 1 && scores[2] <= limits::detector_classes;
  set_thresholds(original.model(), *node, options);
  return Network{std::move(original.model()), {.classes = counted ? static_cast<int>(scores[2]) : 0}, std::move(info)};
}

}  // namespace opgraft::conversion
