#include "vision/reports/coco_ids.hpp"

#include <algorithm>
#include <functional>
#include <nlohmann/json.hpp>

#include "base/fail.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "vision/convert/names.hpp"
#include "vision/tasks/task.hpp"

namespace opgraft::reports {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::json;
using Ids = std::vector<std::optional<std::string>>;

bool is_number(std::string_view text) {
  return !text.empty() && text.find_first_not_of("0123456789") == std::string_view::npos;
}

/// 000000000139.jpg and COCO_val2014_000000000139.jpg are 139. Any other name is its own id.
std::string id_from_name(const fs::path& photo) {
  const std::string stem = photo.stem().string();
  const std::string digits = stem.starts_with("COCO_") ? stem.substr(stem.rfind('_') + 1) : stem;
  const std::optional<std::int64_t> number = is_number(digits) ? parse_integer(digits) : std::nullopt;
  return number ? std::to_string(*number) : tasks::json_string(stem);
}

std::size_t count_known(const Ids& ids) { return ids.size() - std::ranges::count(ids, Ids::value_type()); }

/// Hands over each image and category, and keeps none: as a tree, a data set's annotations take gigabytes.
void read_lists(const fs::path& annotations, const std::function<void(std::string_view, const Json&)>& take) {
  const File file = open_for_reading(annotations);
  std::string list;
  const auto is_kept = [&](int depth, Json::parse_event_t event, const Json& parsed) {
    if (depth == 1 && event == Json::parse_event_t::key) list = parsed.get<std::string>();
    if (depth == 0) return true;
    if (list != "images" && list != "categories") return false;
    if (depth != 2 || event != Json::parse_event_t::object_end) return true;
    take(list, parsed);
    return false;
  };
  const Json rest = Json::parse(file.get(), is_kept);
  for (const char* name : {"images", "categories"}) {
    if (rest.at(name) != Json::array()) fail("the {} of {} are not a list of objects", name, annotations.string());
  }
}

}  // namespace

CocoIds::CocoIds(const fs::path& annotations) : annotations_(annotations) {
  if (annotations.empty()) {
    const Strings used = conversion::coco_names(false);
    for (int id = 0; const std::string& name : conversion::coco_names(true)) {
      if (std::ranges::count(used, name) != 0) categories_.emplace_back(name, std::to_string(id));
      ++id;
    }
    return;
  }
  const auto take = [&](std::string_view list, const Json& entry) {
    if (!entry.at("id").is_primitive()) fail("{} has an id that is no number or string", annotations.string());
    if (list == "categories") {
      categories_.emplace_back(entry.at("name").get<std::string>(), entry.at("id").dump());
      return;
    }
    auto name = entry.at("file_name").get<std::string>();
    std::ranges::replace(name, '\\', '/');  // Labelling tools on Windows write their own paths.
    photos_[fs::path(name).filename()].emplace_back(fs::path(name).lexically_normal(), entry.at("id").dump());
  };
  try {
    read_lists(annotations, take);
  } catch (const Json::exception& error) {
    fail("{} is not COCO annotations, with images and categories: {}", annotations.string(), printable(error.what()));
  }
}

std::string CocoIds::of_photo(const fs::path& photo) const {
  if (annotations_.empty()) return id_from_name(photo);
  const auto namesakes = photos_.find(photo.filename());
  if (namesakes == photos_.end()) fail("{} does not list {}", annotations_.string(), photo.string());
  Named fitting = namesakes->second;
  if (fitting.size() > 1) {
    const std::string whole = fs::absolute(photo).lexically_normal();
    std::erase_if(fitting,
                  [&](const auto& listed) { return !whole.ends_with((fs::path("/") / listed.first).native()); });
  }
  if (fitting.empty())
    fail("{} lists several photos named as {} is, and none in its folder", annotations_.string(), photo.string());
  return std::ranges::max(fitting, {}, [](const auto& listed) { return listed.first.size(); }).second;
}

Ids CocoIds::of_classes(const std::vector<std::string>& names) const {
  Ids ids;
  for (const std::string& name : names) {
    // A data set may have a heading of the same name before a category, as Roboflow's do.
    std::optional<std::string>& id = ids.emplace_back();
    for (const bool exactly : {false, true}) {
      for (const auto& [category, its_id] : categories_) {
        if (exactly ? name == category : conversion::is_coco_spelling(name, category)) id = its_id;
      }
    }
  }
  const std::size_t known = count_known(ids);
  if (known == 0 && names.size() == categories_.size() && std::ranges::all_of(names, is_number)) {
    for (std::size_t i = 0; i < ids.size(); ++i) ids[i] = categories_[i].second;  // A model without names.
  } else if (annotations_.empty() && known != names.size() && known < categories_.size()) {
    warn("the model's classes are not COCO's, so its category ids count from 1; --coco-ids takes a data set's own");
    for (std::size_t i = 0; i < ids.size(); ++i) ids[i] = std::to_string(i + 1);
  } else if (known == 0) {
    fail("none of the model's classes is a category of {}: give their names with --names", annotations_.string());
  } else if (known < std::min(names.size(), categories_.size())) {
    const std::string& first = names[std::ranges::find(ids, Ids::value_type()) - ids.begin()];
    warn("{} of the model's classes, such as '{}', are no category of {}, and are left out of the COCO results",
         names.size() - known, printable(first), annotations_.string());
  }
  return ids;
}

}  // namespace opgraft::reports
