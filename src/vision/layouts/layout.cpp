#include "vision/layouts/layout.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <map>
#include <nlohmann/json.hpp>
#include <ranges>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "vision/codings/coding.hpp"
#include "vision/layouts/families.hpp"
#include "vision/tasks/task.hpp"

namespace opgraft::conversion {
namespace {

constexpr std::array narrow_roles{"x1",  "y1",         "x2",    "y2",    "cx",    "cy",         "w",   "h",
                                  "raw", "objectness", "score", "class", "image", "background", "skip"};
constexpr std::array class_roles{"classes", "logits", "softmax"};

bool is_among(std::span<const char* const> words, std::string_view word) {
  return std::ranges::find(words, word) != words.end();
}

Strings words_in(std::string_view text) {
  Strings words;
  for (const std::string_view word : split(text, ' ')) {
    if (!word.empty()) words.emplace_back(word);
  }
  return words;
}

void check_form(const Layout& layout, const OutputForm& form) {
  if (std::ranges::count(form.roles, "prototypes") != 0) {
    const bool is_grid = form.axes == "BCHW" || form.axes == "BHWC";
    if (!is_grid || form.by_anchor || form.roles.size() != 1 || &form == &layout.outputs.front()) {
      fail("prototypes are [B, prototypes, H, W] or [B, H, W, prototypes], after the rows");
    }
    return;
  }
  if (layout.stage == Stage::heads) {
    const bool is_head = form.axes == "BCHW" || (form.axes == "BAHWC" && !form.by_anchor);
    if (!is_head) fail("a grid is [B, columns, H, W] or [B, A, H, W, columns]");
    return;
  }
  if (form.by_anchor || (form.axes != "BNC" && form.axes != "BCN" && form.axes != "NC")) {
    fail("rows are [B, N, columns], [B, columns, N] or [N, columns]");
  }
  if ((form.axes == "NC") != (layout.outputs.front().axes == "NC")) fail("only some of the outputs have a batch axis");
  if (form.axes == "NC" && layout.stage != Stage::suppressed) fail("only the stage 'suppressed' has no batch axis");
}

void check_roles(const Layout& layout) {
  std::map<std::string, int, std::less<>> uses;
  for (const OutputForm& form : layout.outputs) {
    for (const std::string& role : form.roles) {
      if (++uses[role] > 1 && role != "skip") fail("the role '{}' is given twice", role);
    }
  }
  const auto count = [&](std::initializer_list<std::string_view> roles) {
    return std::ranges::count_if(roles, [&](std::string_view role) { return uses.contains(role); });
  };
  const bool has_box = count({"x1", "y1", "x2", "y2"}) == 4 || count({"cx", "cy", "w", "h"}) == 4 ||
                       count({"x1", "y1", "w", "h"}) == 4 || count({"raw", "bins"}) == 1;
  if (!has_box || count({"x1", "y1", "x2", "y2", "cx", "cy", "w", "h"}) + 4 * count({"raw", "bins"}) != 4) {
    fail("a box is x1 y1 x2 y2, or cx cy w h, or x1 y1 w h, or raw, or bins");
  }
  if (count({"score", "class"}) + 2 * count({"classes", "logits", "softmax"}) != 2 ||
      count({"score", "objectness"}) > 1) {
    fail("a box has a score and a class, or else one of classes, logits and softmax, and perhaps objectness");
  }
  if (layout.stage == Stage::suppressed && !layout.has("score")) fail("suppressed boxes have a score and a class");
  if (count({"coefficients", "prototypes"}) == 1) fail("masks need both coefficients and prototypes");
  if (layout.has("image") && layout.outputs.front().axes != "NC") fail("rows with a batch axis need no 'image'");
}

/// Raw values are read as Detect reads a head.
void check_raw(const Layout& layout) {
  if (const OutputForm& only = layout.outputs.front();
      layout.has("bins") && (layout.stage != Stage::candidates || layout.outputs.size() > 1 || only.axes != "BNC" ||
                             only.roles != Strings{"classes", "bins"} || !layout.coding.empty())) {
    fail("bins come in one output of candidates, [B, N, classes bins], without a coding");
  }
  if (!layout.has("raw") && layout.stage != Stage::heads) return;
  if (layout.coding.empty()) fail("raw boxes need a coding");
  if (layout.stage != Stage::heads && (layout.stage != Stage::candidates || layout.outputs.size() > 1)) {
    fail("raw boxes come in heads, or in one output of candidates");
  }
  const Coding& coding = coding_named(layout.coding);
  Strings roles;
  for (const OutputForm& form : layout.outputs) {
    if (form.roles != Strings{"skip"}) roles.insert(roles.end(), form.roles.begin(), form.roles.end());
  }
  const Strings record = coding.has_objectness ? Strings{"raw", "objectness", "classes"} : Strings{"raw", "classes"};
  if (roles != record) fail("the coding {} has the columns {}", coding.name, fmt::join(record, " "));
  const OutputForm& first = layout.outputs.front();
  const bool lists_anchors = first.by_anchor || first.axes == "BAHWC";
  if (layout.stage == Stage::heads &&
      (lists_anchors != coding.has_anchors || (lists_anchors && layout.outputs.size() > 1))) {
    fail("a head of the coding {} is {}", coding.name, coding.has_anchors ? "one output with an A" : "without an A");
  }
}

template <class Enum>
Enum one_of(const nlohmann::json& object, const char* key, const std::map<std::string, Enum>& words) {
  const auto found = words.find(object.at(key).get<std::string>());
  if (found == words.end()) fail("'{}' must be one of {}", key, fmt::join(std::views::keys(words), ", "));
  return found->second;
}

}  // namespace

OutputForm::OutputForm(const char* text) {
  const std::string_view all = trim(text);
  const std::size_t open = all.rfind('[');
  if (open == std::string_view::npos || !all.ends_with(']')) fail("'{}' has no axes in brackets", printable(all));
  name = trim(all.substr(0, open));
  for (const std::string_view axis : split(all.substr(open + 1, all.size() - open - 2), ',')) {
    Strings words = words_in(axis);
    if (words.size() == 1 && is_among(std::array{"B", "N", "A", "H", "W"}, words.front())) {
      axes += words.front();
      continue;
    }
    axes += 'C';
    by_anchor = words.size() > 1 && words.front() == "A";
    roles.assign(words.begin() + (by_anchor ? 1 : 0), words.end());
  }
  if (roles.empty()) fail("'{}' gives its columns no roles", printable(all));
  for (const std::string& role : roles) {
    if (is_among(narrow_roles, role) || is_wide_role(role)) continue;
    fail("'{}' is no role of a column: the roles are {}, {}, coefficients, prototypes, keypoints and angle",
         printable(role), fmt::join(narrow_roles, ", "), fmt::join(class_roles, ", "));
  }
}

bool Layout::has(std::string_view role) const {
  return std::ranges::any_of(outputs,
                             [&](const OutputForm& form) { return std::ranges::count(form.roles, role) != 0; });
}

bool Layout::has_prototypes_last() const { return std::ranges::count(outputs, "BHWC", &OutputForm::axes) != 0; }

bool is_wide_role(std::string_view role) {
  return is_among(class_roles, role) || role == "bins" || is_carried_role(role);
}

bool is_carried_role(std::string_view role) {
  return std::ranges::any_of(Enrolled<tasks::Task>::all(),
                             [&](const tasks::Task* task) { return std::ranges::count(task->inputs, role) != 0; });
}

void check_layout(const Layout& layout) {
  constexpr std::size_t most_outputs = 6;
  if (layout.outputs.empty() || layout.outputs.size() > most_outputs)
    fail("a layout has 1 to {} outputs", most_outputs);
  if (!layout.family.empty()) find_family(layout.family);
  if (!layout.coding.empty() && Enrolled<Coding>::find(layout.coding) == nullptr) {
    fail("'{}' is no coding: the codings are {}", printable(layout.coding),
         fmt::join(Enrolled<Coding>::all() | std::views::transform(&Coding::name), ", "));
  }
  for (const OutputForm& form : layout.outputs) check_form(layout, form);
  check_roles(layout);
  check_raw(layout);
}

Layout parse_layout(std::string_view json) try {
  const auto object = nlohmann::json::parse(json);
  for (const auto& [key, value] : object.items()) {
    if (is_among(std::array{"stage", "outputs", "coding", "family", "space"}, key)) continue;
    fail("'{}' is no member of a layout: it has stage, outputs, coding, family and space", printable(key));
  }
  using enum Stage;
  Layout layout{.name = "the given layout",
                .stage = one_of<Stage>(
                    object, "stage",
                    {{"heads", heads}, {"candidates", candidates}, {"ranked", ranked}, {"suppressed", suppressed}}),
                .outputs = {},
                .coding = object.value("coding", ""),
                .family = object.value("family", "")};
  if (object.contains("space")) {
    layout.space = one_of<Space>(object, "space", {{"pixels", Space::pixels}, {"fractions", Space::fractions}});
  }
  for (const std::string& form : object.at("outputs").get<Strings>()) layout.outputs.emplace_back(form.c_str());
  check_layout(layout);
  return layout;
} catch (const nlohmann::json::exception& error) {
  fail("{}", printable(error.what()));
}

Layout read_layout(const std::filesystem::path& file) {
  const std::string text = read_text_file(file);
  try {
    return parse_layout(text);
  } catch (const Error& error) {
    fail("the layout {}: {}", file.string(), error.what());
  }
}

}  // namespace opgraft::conversion
