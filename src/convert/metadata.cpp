#include "convert/metadata.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "opgraft/limits.hpp"

// The member names below are the stored format: renaming one needs a new format version.
namespace opgraft {

NLOHMANN_JSON_SERIALIZE_ENUM(Fit, {{Fit::stretch, "stretch"}, {Fit::letterbox, "letterbox"}, {Fit::corner, "corner"}})
NLOHMANN_JSON_SERIALIZE_ENUM(NmsForm, {{NmsForm::fused, "fused"},
                                       {NmsForm::batched, "batched"},
                                       {NmsForm::efficient, "efficient"},
                                       {NmsForm::onnx, "onnx"},
                                       {NmsForm::none, "none"}})
NLOHMANN_JSON_SERIALIZE_ENUM(OutputStyle, {{OutputStyle::detect, "detect"},
                                           {OutputStyle::batched, "batched"},
                                           {OutputStyle::efficient, "efficient"}})
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Preprocessing, width, height, channels, fit, bgr, border, mean, deviation)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(DetectorOutputs, count, boxes, scores, classes, normalized)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(DetectorInfo, family, input, names, preprocessing, outputs)

namespace conversion {

NLOHMANN_JSON_SERIALIZE_ENUM(Coding, {{Coding::anchor_exp, "anchor_exp"},
                                      {Coding::anchor_square, "anchor_square"},
                                      {Coding::grid_exp, "grid_exp"},
                                      {Coding::distances, "distances"},
                                      {Coding::rows, "rows"}})
NLOHMANN_JSON_SERIALIZE_ENUM(Activation, {{Activation::none, "none"},
                                          {Activation::sigmoid, "sigmoid"},
                                          {Activation::softmax, "softmax"}})
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Head, tensors, width, height, stride_x, stride_y, anchors, scale_xy)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RowLayout, count, channels_first, objectness, corners, labelled, normalized)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Decoding, coding, heads, classes, activated, class_activation, bins, bin_values,
                                   rows, needs_nms, multi_label)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Settings, score, iou, max_detections, multi_label, agnostic, diou, class_scores,
                                   classes, nms, outputs)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Recipe, decoding, diou_beta, settings)

namespace {

constexpr int format_version = 1;
constexpr std::string_view recipe_key = "opgraft.recipe";

std::string write(nlohmann::json object) {
  object["version"] = format_version;
  return object.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

template <class T>
T read(std::string_view text, std::string_view key) {
  try {
    const auto object = nlohmann::json::parse(text);
    if (const int version = object.at("version"); version > format_version) {
      fail("the metadata '{}' has version {}, and this release reads up to {}: upgrade opgraft", key, version,
           format_version);
    }
    return object.get<T>();
  } catch (const nlohmann::json::exception& error) {
    fail("the metadata '{}' is damaged: {}", key, printable(error.what()));
  }
}

bool is_side(int pixels) { return pixels >= 1 && pixels <= limits::network_side; }

bool is_sound(const Recipe& recipe) {
  const auto& [decoding, diou_beta, settings] = recipe;
  const auto is_class = [&](int number) { return number >= 0 && number < recipe.decoding.classes; };
  const auto is_head = [&](const Head& head) {
    const bool gridded = is_side(head.width) && is_side(head.height) && head.boxes() <= limits::detector_boxes;
    return !head.tensors.empty() && (gridded || recipe.decoding.coding == Coding::rows);
  };
  return !decoding.heads.empty() && std::ranges::all_of(decoding.heads, is_head) && is_side(decoding.bins) &&
         (decoding.bin_values.empty() || std::ssize(decoding.bin_values) == decoding.bins) && decoding.classes >= 1 &&
         decoding.classes <= limits::detector_classes && settings.max_detections >= 1 &&
         settings.max_detections <= limits::detections && std::ranges::all_of(settings.classes, is_class) &&
         std::ranges::all_of(settings.class_scores, [&](const auto& entry) { return is_class(entry.first); });
}

}  // namespace

void store_recipe(Model& model, const Recipe& recipe) { model.set_metadata(recipe_key, write(recipe)); }

std::optional<Recipe> load_recipe(const Model& model) {
  const auto text = model.find_metadata(recipe_key);
  if (!text) return std::nullopt;
  auto recipe = read<Recipe>(*text, recipe_key);
  if (!is_sound(recipe)) fail("the metadata '{}' is damaged: a value is out of range", recipe_key);
  return recipe;
}

}  // namespace conversion

std::string DetectorInfo::to_json() const { return conversion::write(*this); }

DetectorInfo DetectorInfo::from_json(std::string_view json) {
  auto info = conversion::read<DetectorInfo>(json, metadata_key);
  const Preprocessing& input = info.preprocessing;
  if (!conversion::is_side(input.width) || !conversion::is_side(input.height) ||
      (input.channels != 1 && input.channels != 3)) {
    fail("the metadata '{}' is damaged: it describes an input of {}x{} with {} channels", metadata_key, input.width,
         input.height, input.channels);
  }
  return info;
}

std::optional<DetectorInfo> detector_info(const Model& model) {
  const auto text = model.find_metadata(DetectorInfo::metadata_key);
  return text ? std::optional(DetectorInfo::from_json(*text)) : std::nullopt;
}

}  // namespace opgraft
