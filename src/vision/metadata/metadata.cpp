#include "vision/metadata/metadata.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "base/options/storage.hpp"
#include "base/stored_json.hpp"
#include "opgraft/limits.hpp"
#include "vision/codings/coding.hpp"
#include "vision/metadata/roles.hpp"

// The member names below are the stored format: renaming one needs a new format version. A new one needs a default
// that keeps the meaning of older files. A new word gives the version that it needs, as in {value, "word", 2}.
namespace opgraft::conversion {

OPGRAFT_STORED_ENUM(Activation, "class_activation", {Activation::none, "none"}, {Activation::sigmoid, "sigmoid"},
                    {Activation::softmax, "softmax"})
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Head, tensors, width, height, stride_x, stride_y, anchors, scale_xy)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(RowLayout, count, channels_first, objectness, corners, labelled,
                                                normalized)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Decoding, coding, heads, classes, activated, class_activation, bins,
                                                bin_values, rows, needs_nms, multi_label)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Carried, role, tensors, space, count, in_heads, first, point_size, gain,
                                                origin, squashed, grid)

void to_json(nlohmann::json& json, const Settings& settings) {
  json = {{"class_scores", settings.class_scores}, {"classes", settings.classes}};
  options::write_stored(option_table(), &settings.stored, json);
}

void from_json(const nlohmann::json& json, Settings& settings) {
  settings.class_scores = json.value("class_scores", settings.class_scores);
  settings.classes = json.value("classes", settings.classes);
  options::read_stored(option_table(), json, &settings.stored);
}

void to_json(nlohmann::json& json, const Recipe& recipe) {
  json = {{"decoding", recipe.decoding}, {"diou_beta", recipe.diou_beta}, {"settings", recipe.settings}};
  if (!recipe.carried.empty()) json["carried"] = recipe.carried;
}

void from_json(const nlohmann::json& json, Recipe& recipe) {
  recipe = {json.at("decoding"), json.value("diou_beta", 0.F), json.value("settings", Settings()),
            json.value("carried", recipe.carried)};
  if (!recipe.decoding.is_rows()) coding_named(recipe.decoding.coding);
}

namespace {

using stored::is_side;

constexpr std::string_view recipe_key = "opgraft.recipe";

bool is_sound(const Recipe& recipe) {
  const auto& [decoding, diou_beta, settings, carried] = recipe;
  const auto is_class = [&](int number) { return number >= 0 && number < recipe.decoding.classes; };
  const auto is_head = [&](const Head& head) {
    const bool gridded = is_side(head.width) && is_side(head.height) && head.stride_x > 0 && head.stride_y > 0 &&
                         head.boxes() <= limits::detector_boxes;
    return !head.tensors.empty() && (gridded || recipe.decoding.is_rows());
  };
  const auto is_carried = [&](const Carried& it) {
    const bool has_points = (it.point_size == 2 || it.point_size == 3) && it.count % it.point_size == 0;
    return it.tensors.size() == (it.in_heads ? recipe.decoding.heads.size() : 1) &&
           (it.role != "keypoints" || has_points) &&
           (it.role == "prototypes" ? std::ranges::all_of(it.grid, is_side) : it.count > 0);
  };
  return std::ranges::all_of(carried, is_carried) && !decoding.heads.empty() &&
         std::ranges::all_of(decoding.heads, is_head) && is_side(decoding.bins) &&
         (decoding.bin_values.empty() || std::ssize(decoding.bin_values) == decoding.bins) && decoding.classes >= 1 &&
         decoding.classes <= limits::detector_classes && std::ranges::all_of(settings.classes, is_class) &&
         std::ranges::all_of(settings.class_scores, [&](const auto& entry) { return is_class(entry.first); });
}

int version_needed(const Recipe& recipe) {
  const Decoding& decoding = recipe.decoding;
  return std::max({options::version_needed(option_table(), &recipe.settings.stored),
                   decoding.is_rows() ? 1 : decoding.formula().since, recipe.carried.empty() ? 1 : roles_version,
                   words_of(Activation{}).entry_for(decoding.class_activation).since});
}

int newest_recipe_version() {
  return std::max({options::newest_version(option_table()), roles_version,
                   std::ranges::max(Enrolled<Coding>::all(), {}, &Coding::since)->since,
                   words_of(Activation{}).newest_version()});
}

}  // namespace

void store_recipe(Model& model, const Recipe& recipe) {
  model.set_metadata(recipe_key, stored::write(recipe, version_needed(recipe)));
}

std::optional<Recipe> load_recipe(const Model& model) {
  const auto text = model.find_metadata(recipe_key);
  if (!text) return std::nullopt;
  auto recipe = stored::read<Recipe>(*text, recipe_key, {"/decoding/coding"}, newest_recipe_version());
  if (!is_sound(recipe)) fail("the metadata '{}' is damaged: a value is out of range", recipe_key);
  return recipe;
}

}  // namespace opgraft::conversion
