#include "vision/layouts/detection_output.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "opgraft/limits.hpp"
#include "vision/convert/forms/forms.hpp"

namespace opgraft::conversion {
namespace {

void require_usual_decoding(const Node& node) {
  const auto number = [&](std::string_view name, std::int64_t usual) {
    return node.get<std::int64_t>(name).value_or(usual);
  };
  if (!node.get<std::string>("code_type").value_or("").ends_with("CENTER_SIZE") || number("share_location", 1) != 1 ||
      number("variance_encoded_in_target", 0) != 0 || number("normalized", 1) != 1 ||
      number("decrease_label_id", 0) != 0 || number("clip", 0) != 0 || number("clip_before_nms", 0) != 0 ||
      node.inputs.size() != 3) {
    fail(
        "the model's DetectionOutput is not SSD's usual one: shared boxes as centres and sizes, from normalised priors "
        "with variances");
  }
}

}  // namespace

void replace_detection_output(Model& model) {
  const auto found = std::ranges::find(model.graph.nodes, "DetectionOutput", &Node::op_type);
  if (found == model.graph.nodes.end()) return;
  const Node old = std::move(*found);
  model.graph.nodes.erase(found);
  require_usual_decoding(old);
  if (model.graph.outputs.size() != 1 || old.outputs != Strings{model.graph.outputs.front().name}) {
    fail("the model has more than its DetectionOutput's result as outputs, so opgraft cannot read it");
  }
  // [1,2,4N]: the corners of the priors, then their variances.
  const GraphIndex index(model.graph);
  const Constant* constant = index.constant(old.input(2));
  if (constant == nullptr || constant->size() == 0 || constant->size() % 8 != 0) {
    fail("the priors of the model's DetectionOutput are no constant [1,2,4N]: fold its PriorBox nodes first");
  }
  Floats priors = constant->floats();
  const std::int64_t count = std::ssize(priors) / 8;
  const Floats variances(priors.begin() + 4 * count, priors.end());
  priors.resize(4 * count);
  for (std::size_t i = 0; i < priors.size(); i += i % 2 == 0 ? 1 : 3) {
    const float size = priors[i + 2] - priors[i];
    priors[i] += size / 2;
    priors[i + 2] = size;
  }

  model.graph.outputs.clear();
  TailBuilder graph(model);
  const Settings usual;
  const std::int64_t most = old.get<std::int64_t>("keep_top_k").value_or(0);
  const auto keep =
      static_cast<int>(most < 1 || most > limits::detections ? usual[&ConvertOptions::max_detections] : most);
  const std::string deltas =
      graph.add("Mul", {graph.reshape(old.input(0), {0, count, 4}), graph.floats({count, 4}, variances)});
  const DetectorOutputs names = output_names(OutputStyle::efficient);
  const DetectorOutputs values{graph.unique_name(names.count), graph.unique_name(names.boxes),
                               graph.unique_name(names.scores), graph.unique_name(names.classes)};
  Node nms(
      "EfficientNMS_TRT", {deltas, graph.reshape(old.input(1), {0, count, -1}), graph.floats({1, count, 4}, priors)},
      {values.count, values.boxes, values.scores, values.classes},
      {{"score_threshold", std::max(old.get<float>("confidence_threshold").value_or(0), usual[&ConvertOptions::score])},
       {"iou_threshold", old.get<float>("nms_threshold").value_or(usual[&ConvertOptions::iou])},
       {"max_output_boxes", std::int64_t{keep}},
       {"background_class", old.get<std::int64_t>("background_label_id").value_or(0)},
       {"score_activation", std::int64_t{0}},
       {"box_coding", std::int64_t{1}},
       {"plugin_version", "1"},
       {"plugin_namespace", ""}});
  nms.domain = "TRT";
  graph.add(std::move(nms));
  declare_outputs(graph, values, names, keep, DataType::int32);
}

}  // namespace opgraft::conversion
