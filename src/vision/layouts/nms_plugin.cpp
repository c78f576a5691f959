// Exports that already end in BatchedNMS or EfficientNMS.
#include <algorithm>
#include <cmath>

#include "base/fail.hpp"
#include "base/options/spelling.hpp"
#include "opgraft/limits.hpp"
#include "vision/convert/settings.hpp"
#include "vision/layouts/inquiry.hpp"
#include "vision/layouts/recognise.hpp"

namespace opgraft::conversion {
namespace {

bool is_batched(const Node& node) {
  return node.op_type == "BatchedNMS_TRT" || node.op_type == "BatchedNMSDynamic_TRT";
}
bool is_efficient(const Node& node) {
  return node.op_type == "EfficientNMS_TRT" || node.op_type == "EfficientIdxNMS_TRT";
}

Node* find_plugin(Model& model) {
  const auto found =
      std::ranges::find_if(model.graph.nodes, [](const Node& it) { return is_batched(it) || is_efficient(it); });
  return found == model.graph.nodes.end() ? nullptr : &*found;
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
      {!options.anchors.empty(), "--anchors"},
      {!options.layout.empty(), "--layout"}};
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

/// The plugin gives corners in whatever unit and order it was given them.
BoxForm form_of_plugin(Export& original, const Node& node, const Tail& tail) {
  const std::vector<TensorInfo> outputs = original.measure({node.outputs[1], node.outputs[2]});
  const Binding binding{.outputs = {{outputs[0], false, 4}, {outputs[1]}},
                        .roles = {{"x1", 0, 0}, {"y1", 0, 1}, {"x2", 0, 2}, {"y2", 0, 3}, {"score", 1, 0}}};
  if (const std::optional<Plants> plants = plant_objects(original, tail)) {
    const std::optional<BoxForm> form = form_of_plants(original, *plants, binding);
    if (form && form->corners) return *form;
  }
  if (original.given_family() == nullptr) {
    original.refuse(
        fmt::format("it ends in {}, and running it does not show what its boxes are; if x comes first in "
                    "them, give --family",
                    node.op_type));
  }
  const std::string& boxes = node.input(is_efficient(node) && !node.input(2).empty() ? 2 : 0);
  const Constant* anchors = original.index().constant(boxes);
  const Floats values = anchors != nullptr ? anchors->floats() : original.sample({boxes}).at(boxes).to_vector<float>();
  const auto small = std::ranges::count_if(values, [](float value) { return std::abs(value) < 2; });
  return {.corners = true, .space = small * 2 > std::ssize(values) ? Space::fractions : Space::pixels};
}

/// An NMS treats both axes alike, so exchanging them before it exchanges them in its outputs.
void exchange_axes(Model& model, const PluginPaths& plugins) {
  TailBuilder graph(model);
  Node& nms = *find_plugin(model);
  for (const std::size_t position : {0U, 2U}) {
    if (!nms.input(position).empty()) nms.inputs[position] = graph.gather(nms.inputs[position], -1, {1, 0, 3, 2});
  }
  tidy(model, plugins);
}

const Family& family_of_plugin(Export& original, const Tail& tail, int classes) {
  if (original.given_family() != nullptr) return *original.given_family();
  if (const Family* seen = classes > 0 ? family_of_heads(tail, classes) : nullptr) return *seen;
  original.require_preprocessing();
  return unknown_family();
}

}  // namespace

std::optional<Network> adopt_nms_plugin(Export& original) {
  const Node* node = find_plugin(original.model());
  if (node == nullptr) {
    for (const std::string_view other :
         {"TRTBatchedNMS", "EfficientNMS_ONNX_TRT", "TRT_PluginV2", "Detect", "DetectRotated"}) {
      if (!original.has_node(other)) continue;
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

  const Dims scores = original.index().info(node->input(1)).dims();
  const bool counted = scores.size() > 2 && scores[2] >= 1 && scores[2] <= limits::detector_classes;
  Network network{.model = {}, .decoding = {.classes = counted ? static_cast<int>(scores[2]) : 0}, .info = {}};
  DetectorInfo& info = network.info;
  BoxForm form;
  if (const auto earlier = detector_info(original.model())) {
    info = original.info(original.given_family() != nullptr ? *original.given_family() : unknown_family());
    form.space = earlier->outputs.normalized ? Space::fractions : Space::pixels;
    if (original.given_family() == nullptr) {
      info.family = earlier->family;
      info.preprocessing = earlier->preprocessing;
      if (options.names.empty()) info.names = earlier->names;
    }
  } else {
    const Tail tail = find_tail(original, {outputs[1], outputs[2]});
    form = form_of_plugin(original, *node, tail);
    info = original.info(family_of_plugin(original, tail, network.decoding.classes));
    if (options.on_note) options.on_note(fmt::format("{}, which keeps its {}", info.family, node->op_type));
  }
  info.outputs = {outputs[0], outputs[1], outputs[2], outputs[3], form.space == Space::fractions};
  override_preprocessing(info.preprocessing, options);
  network.model = std::move(original.model());
  if (form.swapped) exchange_axes(network.model, options.plugins);
  set_thresholds(network.model, *find_plugin(network.model), options);
  return network;
}

}  // namespace opgraft::conversion
