#include "opgraft/detector_info.hpp"

#include "base/stored_json.hpp"
#include "opgraft/graph.hpp"
#include "vision/metadata/roles.hpp"

namespace opgraft {

// The member names below are the stored format: renaming one needs a new format version. A new one needs a default
// that keeps the meaning of older files.
OPGRAFT_STORED_ENUM(Fit, "fit", {Fit::stretch, "stretch"}, {Fit::letterbox, "letterbox"}, {Fit::corner, "corner"})
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Preprocessing, width, height, channels, fit, bgr, border, mean,
                                                deviation)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(DetectorOutputs, count, boxes, scores, classes, normalized)

void to_json(nlohmann::json& json, const Thresholds& thresholds) {
  // JSON's numbers are doubles, in which 0.37F would be 0.3700000047683716.
  const auto shortest = [](float value) { return parse_real(fmt::format("{}", value)).value_or(value); };
  json = {{"score", shortest(thresholds.score)}, {"max_detections", thresholds.max_detections}};
  if (thresholds.iou) json["iou"] = shortest(*thresholds.iou);
  if (thresholds.by_class) json["by_class"] = true;
}

void from_json(const nlohmann::json& json, Thresholds& thresholds) {
  thresholds = {.score = json.value("score", 0.F),
                .max_detections = json.value("max_detections", 0),
                .by_class = json.value("by_class", false)};
  if (json.contains("iou")) thresholds.iou = json["iou"].get<float>();
}

void to_json(nlohmann::json& json, const DetectorInfo& info) {
  json = {{"family", info.family},
          {"input", info.input},
          {"names", info.names},
          {"preprocessing", info.preprocessing},
          {"outputs", info.outputs}};
  if (!info.outputs.further.empty()) json["further_outputs"] = info.outputs.further;
  if (info.thresholds) json["thresholds"] = *info.thresholds;
}

namespace {

struct ThresholdAttributes {
  std::string_view op_type;
  std::string_view score;
  std::string_view iou;
  std::string_view max_detections;
};

constexpr std::array<ThresholdAttributes, 6> threshold_attributes{{
    {"Detect", "score_threshold", "iou_threshold", "max_detections"},
    {"DetectRotated", "score_threshold", "iou_threshold", "max_detections"},
    {"EfficientNMS_TRT", "score_threshold", "iou_threshold", "max_output_boxes"},
    {"EfficientIdxNMS_TRT", "score_threshold", "iou_threshold", "max_output_boxes"},
    {"BatchedNMS_TRT", "scoreThreshold", "iouThreshold", "keepTopK"},
    {"BatchedNMSDynamic_TRT", "scoreThreshold", "iouThreshold", "keepTopK"},
}};

/// A plugin node has the last word, since a graph edit may have changed it. Only Detect has defaults.
void take_thresholds_from(const Node& node, std::optional<Thresholds>& stored) {
  const auto names = std::ranges::find(threshold_attributes, node.op_type, &ThresholdAttributes::op_type);
  if (names == threshold_attributes.end()) return;
  Thresholds& thresholds = stored ? *stored : stored.emplace();
  // Where nodes before a classic plugin apply the classes' scores, it has only the lowest.
  if (node.op_type.starts_with("Detect") || !thresholds.by_class) {
    thresholds.score = node.get<float>(names->score).value_or(0.25F);
  }
  if (node.get<std::int64_t>("suppress") != 0) thresholds.iou = node.get<float>(names->iou).value_or(0.45F);
  thresholds.max_detections = static_cast<int>(node.get<std::int64_t>(names->max_detections).value_or(300));
  thresholds.by_class |= node.find("class_thresholds") != nullptr || node.find("class_filter") != nullptr;
}

/// From an entry of the `plugins` that graph::portable_interface() adds.
Node plugin_node(const nlohmann::json& json) {
  Node node(json.at("type"), {}, {});
  for (const auto& [name, value] : json.at("attributes").items()) {
    node.set(name, value.is_number_float() ? AttributeValue(value.get<float>())
                   : value.is_number()     ? AttributeValue(value.get<std::int64_t>())
                                           : AttributeValue());
  }
  return node;
}

}  // namespace

void from_json(const nlohmann::json& json, DetectorInfo& info) {
  info = {json.value("family", ""), json.value("input", ""), json.value("names", Strings()),
          json.value("preprocessing", Preprocessing()), json.value("outputs", DetectorOutputs())};
  info.outputs.further = json.value("further_outputs", info.outputs.further);
  if (json.contains("thresholds")) info.thresholds = json["thresholds"].get<Thresholds>();
  for (const auto& plugin : json.value("plugins", nlohmann::json::array()))
    take_thresholds_from(plugin_node(plugin), info.thresholds);
}

std::string DetectorInfo::to_json() const { return stored::write(*this, outputs.further.empty() ? 1 : roles_version); }

DetectorInfo DetectorInfo::from_json(std::string_view json) {
  auto info = stored::read<DetectorInfo>(json, metadata_key, {"/input"}, roles_version);
  const Preprocessing& input = info.preprocessing;
  if (!stored::is_side(input.width) || !stored::is_side(input.height) || (input.channels != 1 && input.channels != 3)) {
    fail("the metadata '{}' is damaged: it describes an input of {}x{} with {} channels", metadata_key, input.width,
         input.height, input.channels);
  }
  return info;
}

std::optional<DetectorInfo> detector_info(const Model& model) {
  const auto text = model.find_metadata(DetectorInfo::metadata_key);
  if (!text) return std::nullopt;
  DetectorInfo info = DetectorInfo::from_json(*text);
  for (const Node& node : model.graph.nodes) take_thresholds_from(node, info.thresholds);
  return info;
}

}  // namespace opgraft
