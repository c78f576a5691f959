#include "vision/metadata/metadata.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "base/stored_json.hpp"
#include "opgraft/limits.hpp"

// The member names below are the stored format: renaming one needs a new format version. A new one needs a default
// that keeps the meaning of older files.
namespace opgraft {

OPGRAFT_STORED_ENUM(NmsForm, "nms", {NmsForm::fused, "fused"}, {NmsForm::batched, "batched"},
                    {NmsForm::efficient, "efficient"}, {NmsForm::onnx, "onnx"}, {NmsForm::none, "none"})
OPGRAFT_STORED_ENUM(OutputStyle, "outputs", {OutputStyle::detect, "detect"}, {OutputStyle::batched, "batched"},
                    {OutputStyle::efficient, "efficient"})

namespace conversion {

OPGRAFT_STORED_ENUM(Coding, "coding", {Coding::anchor_exp, "anchor_exp"}, {Coding::anchor_square, "anchor_square"},
                    {Coding::grid_exp, "grid_exp"}, {Coding::distances, "distances"}, {Coding::rows, "rows"})
OPGRAFT_STORED_ENUM(Activation, "class_activation", {Activation::none, "none"}, {Activation::sigmoid, "sigmoid"},
                    {Activation::softmax, "softmax"})
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Head, tensors, width, height, stride_x, stride_y, anchors, scale_xy)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(RowLayout, count, channels_first, objectness, corners, labelled,
                                                normalized)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Decoding, coding, heads, classes, activated, class_activation, bins,
                                                bin_values, rows, needs_nms, multi_label)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Settings, score, iou, max_detections, multi_label, agnostic, diou,
                                                class_scores, classes, nms, outputs)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Recipe, decoding, diou_beta, settings)

namespace {

using stored::is_side;

constexpr std::string_view recipe_key = "opgraft.recipe";

bool is_sound(const Recipe& recipe) {
  const auto& [decoding, diou_beta, settings] = recipe;
  const auto is_class = [&](int number) { return number >= 0 && number < recipe.decoding.classes; };
  const auto is_head = [&](const Head& head) {
    const bool gridded = is_side(head.width) && is_side(head.height) && head.stride_x > 0 && head.stride_y > 0 &&
                         head.boxes() <= limits::detector_boxes;
    return !head.tensors.empty() && (gridded || recipe.decoding.coding == Coding::rows);
  };
  return !decoding.heads.empty() && std::ranges::all_of(decoding.heads, is_head) && is_side(decoding.bins) &&
         (decoding.bin_values.empty() || std::ssize(decoding.bin_values) == decoding.bins) && decoding.classes >= 1 &&
         decoding.classes <= limits::detector_classes && settings.max_detections >= 1 &&
         settings.max_detections <= limits::detections && std::ranges::all_of(settings.classes, is_class) &&
         std::ranges::all_of(settings.class_scores, [&](const auto& entry) { return is_class(entry.first); });
}

}  // namespace

void store_recipe(Model& model, const Recipe& recipe) { model.set_metadata(recipe_key, stored::write(recipe)); }

std::optional<Recipe> load_recipe(const Model& model) {
  const auto text = model.find_metadata(recipe_key);
  if (!text) return std::nullopt;
  auto recipe = stored::read<Recipe>(*text, recipe_key, {"/decoding/coding"});
  if (!is_sound(recipe)) fail("the metadata '{}' is damaged: a value is out of range", recipe_key);
  return recipe;
}

}  // namespace conversion
}  // namespace opgraft
