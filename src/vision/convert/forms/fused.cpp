// The fused form: one Detect node.
#include "vision/codings/coding.hpp"
#include "vision/convert/forms/forms.hpp"

namespace opgraft::conversion {
namespace {

constexpr std::size_t most_heads = 8;
constexpr int most_anchors = 64;

void set_flag(Node& node, std::string_view name, bool value) { node.set(name, std::int64_t{value ? 1 : 0}); }

bool detect_can_read(const Decoding& decoding) {
  int anchors = 0;
  for (const Head& head : decoding.heads) anchors += head.boxes_per_cell();
  return decoding.heads.size() <= most_heads && anchors <= most_anchors;
}

void describe_rows(Node& node, const RowLayout& rows, const Preprocessing& input) {
  node.set("layout", rows.labelled ? "labelled_rows" : rows.channels_first ? "columns" : "rows");
  node.set("box_coding", rows.corners ? "corners" : "center");
  set_flag(node, "objectness", rows.objectness);
  if (rows.normalized) node.set("box_scale", Floats{static_cast<float>(input.width), static_cast<float>(input.height)});
}

const char* activation(Activation of_classes) {
  if (of_classes == Activation::none) return "objectness_only";
  return of_classes == Activation::softmax ? "softmax" : "sigmoid";
}

void describe_heads(Node& node, const Decoding& decoding) {
  node.set("layout", decoding.heads.front().tensors.size() == 1 ? "heads" : "split_heads");
  node.set("box_coding", std::string(decoding.formula().on_device));
  set_flag(node, "objectness", decoding.has_objectness());
  if (!decoding.activated) node.set("activation", activation(decoding.class_activation));
  if (decoding.bins > 1) node.set("distance_bins", std::int64_t{decoding.bins});
  if (!decoding.bin_values.empty()) node.set("bin_values", decoding.bin_values);

  Floats strides;
  Floats anchors;
  Floats scales;
  Ints counts;
  for (const Head& head : decoding.heads) {
    strides.insert(strides.end(), {head.stride_x, head.stride_y});
    anchors.insert(anchors.end(), head.anchors.begin(), head.anchors.end());
    scales.push_back(head.scale_xy);
    counts.push_back(head.boxes_per_cell());
  }
  node.set("strides", strides);
  if (anchors.empty()) return;
  node.set("anchors", anchors);
  node.set("anchor_counts", counts);
  node.set("scale_xy", scales);
}

void describe_selection(Node& node, const Network& network, const Settings& settings) {
  node.set("score_threshold", settings[&ConvertOptions::score]);
  node.set("max_detections", std::int64_t{settings[&ConvertOptions::max_detections]});
  set_flag(node, "multi_label", settings[&ConvertOptions::multi_label]);
  if (!settings.class_scores.empty()) node.set("class_thresholds", settings.thresholds(network.decoding.classes));
  if (!settings.classes.empty()) node.set("class_filter", Ints(settings.classes.begin(), settings.classes.end()));
  if (!network.decoding.needs_nms) {
    set_flag(node, "suppress", false);
    return;
  }
  node.set("iou_threshold", settings[&ConvertOptions::iou]);
  set_flag(node, "agnostic", settings[&ConvertOptions::agnostic]);
  if (settings[&ConvertOptions::diou]) node.set("diou_exponent", network.diou_beta);
}

Node detect_node(TailBuilder& graph, const Network& network) {
  const Decoding& decoding = network.decoding;
  Node node("Detect", decoding.tensors(), {}, {{"num_classes", std::int64_t{decoding.classes}}});
  node.name = "detect";
  if (decoding.is_rows()) {
    describe_rows(node, decoding.rows, network.info.preprocessing);
  } else if (detect_can_read(decoding)) {
    describe_heads(node, decoding);
  } else {
    const Decoded decoded = append_decode(graph, network);
    node.inputs = {graph.concat({decoded.boxes, decoded.scores}, 2)};
    describe_rows(node, {.corners = true}, network.info.preprocessing);
  }
  return node;
}

}  // namespace

DetectorOutputs append_detect(TailBuilder& graph, const Network& network, const Settings& settings) {
  const OutputStyle style = settings[&ConvertOptions::outputs];
  const DetectorOutputs names = output_names(style);
  DetectorOutputs values{graph.unique_name(names.count), graph.unique_name(names.boxes),
                         graph.unique_name(names.scores), graph.unique_name("classes")};
  const std::string indices = graph.unique_name("indices");

  Node node = detect_node(graph, network);
  describe_selection(node, network, settings);
  node.outputs = {values.count, values.boxes, values.scores, values.classes, indices};
  graph.add_plugin(std::move(node));

  // BatchedNMS has classes as floats, and EfficientNMS pads them with 0 rather than -1.
  const DataType class_type = style == OutputStyle::batched ? DataType::float32 : DataType::int32;
  if (style != OutputStyle::detect) {
    std::string classes = values.classes;
    if (style == OutputStyle::efficient) classes = graph.add("Relu", {graph.cast(classes, DataType::float32)});
    values.classes = graph.add("Cast", {classes}, {{"to", static_cast<std::int64_t>(class_type)}}, names.classes);
  }
  declare_outputs(graph, values, names, settings[&ConvertOptions::max_detections], class_type);
  if (style == OutputStyle::detect)
    graph.batch_output(indices, "indices", DataType::int32, {settings[&ConvertOptions::max_detections]});
  return names;
}

}  // namespace opgraft::conversion
