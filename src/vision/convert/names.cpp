#include "vision/convert/names.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <optional>

#include "base/fail.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "opgraft/limits.hpp"
#include "vision/convert/yaml_names.hpp"

namespace opgraft::conversion {
namespace {

constexpr std::string_view coco_keyword = "coco";

// An empty entry is a category number that COCO does not use.
constexpr std::string_view coco_categories =
    ",person,bicycle,car,motorcycle,airplane,bus,train,truck,boat,traffic light,fire hydrant,,stop sign,parking meter,"
    "bench,bird,cat,dog,horse,sheep,cow,elephant,bear,zebra,giraffe,,backpack,umbrella,,,handbag,tie,suitcase,frisbee,"
    "skis,snowboard,sports ball,kite,baseball bat,baseball glove,skateboard,surfboard,tennis racket,bottle,,wine glass,"
    "cup,fork,knife,spoon,bowl,banana,apple,sandwich,orange,broccoli,carrot,hot dog,pizza,donut,cake,chair,couch,"
    "potted plant,bed,,dining table,,,toilet,,tv,laptop,mouse,remote,keyboard,cell phone,microwave,oven,toaster,sink,"
    "refrigerator,,book,clock,vase,scissors,teddy bear,hair drier,toothbrush";

void append_utf8(std::string& text, std::uint32_t code) {
  constexpr std::array<std::uint32_t, 4> lead{0x00, 0xC0, 0xE0, 0xF0};
  const int following = (code >= 0x80 ? 1 : 0) + (code >= 0x800 ? 1 : 0) + (code >= 0x10000 ? 1 : 0);
  text += static_cast<char>(lead.at(following) | (code >> (6 * following)));
  for (int i = following - 1; i >= 0; --i) text += static_cast<char>(0x80 | ((code >> (6 * i)) & 0x3F));
}

/// Each of these consumes what it reads from the front of `rest`.
bool take(std::string_view& rest, char expected) {
  rest = trim(rest);
  if (!rest.starts_with(expected)) return false;
  rest.remove_prefix(1);
  return true;
}

void take_escape(std::string_view& rest, std::string& value) {
  const char kind = rest.front();
  rest.remove_prefix(1);
  const std::string_view digits = rest.substr(0, kind == 'x' ? 2 : kind == 'u' ? 4 : kind == 'U' ? 8 : 0);
  std::uint32_t code = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), code, 16);
  if (error == std::errc()) {
    append_utf8(value, code);
    rest.remove_prefix(end - digits.data());
  } else {
    value += kind == 'n' ? '\n' : kind == 't' ? '\t' : kind == 'r' ? '\r' : kind;
  }
}

/// A quoted string, or the bare word up to the next delimiter.
std::optional<std::string> take_value(std::string_view& rest) {
  const char quote = take(rest, '\'') ? '\'' : take(rest, '"') ? '"' : '\0';
  if (quote == '\0') {
    const std::string_view word = rest.substr(0, rest.find_first_of(":,]}"));
    rest.remove_prefix(word.size());
    return word.empty() ? std::nullopt : std::optional(std::string(trim(word)));
  }
  std::string value;
  while (!rest.empty()) {
    const char next = rest.front();
    rest.remove_prefix(1);
    if (next == quote) return value;
    if (next == '\\' && !rest.empty()) {
      take_escape(rest, value);
    } else {
      value += next;
    }
  }
  return std::nullopt;
}

std::string_view without_comment(std::string_view line) {
  for (std::size_t at = line.find('#'); at != std::string_view::npos; at = line.find('#', at + 1)) {
    const bool is_number = line.find_first_of("0123456789", at) == at + 1;  // As in "part #2" and "#1 bolt".
    if (!is_number && (at == 0 || line[at - 1] == ' ' || line[at - 1] == '\t')) return line.substr(0, at);
  }
  return line;
}

/// Whether a line starts with `names`, and then `sign`.
bool sets_names(std::string_view text, char sign) {
  return std::ranges::any_of(split_lines(text), [&](std::string_view line) {
    return line.starts_with("names") && trim(line.substr(5)).starts_with(sign);
  });
}

/// Whatever its encoding, so that a file that fits but is not UTF-8 is refused rather than passed over.
bool has_name_count(const std::filesystem::path& file, int classes) try {
  return std::ssize(parse_names(decode_text(read_file(file, limits::text_file_bytes)))) == classes;
} catch (const Error&) {
  return false;  // Nobody asked for this file, so its faults must not stop the conversion.
}

}  // namespace

Strings parse_names(std::string_view text) {
  Strings names;
  for (const std::string_view line : split_lines(text)) {
    if (const std::string_view name = trim(without_comment(line)); !name.empty()) names.emplace_back(name);
  }
  return names;
}

bool holds_yaml(const std::filesystem::path& path, std::string_view text) {
  const std::string extension = extension_of(path);
  return extension == ".yaml" || extension == ".yml" || extension == ".json" || sets_names(text, ':');
}

bool means_coco(const std::filesystem::path& path) {
  std::error_code absent;
  return path == coco_keyword && !std::filesystem::is_regular_file(path, absent);
}

Strings read_names(const std::filesystem::path& path) {
  if (means_coco(path)) return coco_names(false);
  const std::string text = read_text_file(path);
  Strings names;
  try {
    if (holds_yaml(path, text)) {
      names = parse_yaml_names(text);
    } else if (sets_names(text, '=')) {
      fail("this is Darknet's .data file: give the file that its `names` line leads to");
    } else {
      names = parse_names(text);
    }
  } catch (const Error& error) {
    fail("{}: {}", path.string(), error.what());
  }
  if (names.empty()) fail("{} holds no class names", path.string());
  return names;
}

std::string remark_on_comments(const std::filesystem::path& path) {
  if (std::error_code absent; !std::filesystem::is_regular_file(path, absent)) return {};
  const std::string text = read_text_file(path);
  if (holds_yaml(path, text)) return {};
  constexpr std::size_t most = 5;
  Strings comments;
  int number = 0;
  for (const std::string_view line : split_lines(text)) {
    ++number;
    if (trim(line).empty() || !trim(without_comment(line)).empty() || comments.size() == most) continue;
    comments.push_back(fmt::format("line {} '{}'", number, printable(trim(line))));
  }
  if (comments.empty()) return {};
  return fmt::format(" (taken for comments: {}; a YAML list may hold any name)", fmt::join(comments, ", "));
}

Strings parse_names_literal(std::string_view text) {
  const bool keyed = take(text, '{');
  if (!keyed && !take(text, '[')) return {};
  Strings names;
  while (!take(text, keyed ? '}' : ']')) {
    if (keyed && (take_value(text) != std::to_string(names.size()) || !take(text, ':'))) return {};
    auto name = take_value(text);
    if (!name) return {};
    names.push_back(std::move(*name));
    take(text, ',');
  }
  return names;
}

std::filesystem::path names_file_beside(const std::filesystem::path& model, int classes, const Strings& coco) {
  std::vector<std::filesystem::path> candidates;
  std::error_code unreadable;
  for (const auto& entry : std::filesystem::directory_iterator(model.parent_path() / ".", unreadable)) {
    if (extension_of(entry.path()) != ".names" || !entry.is_regular_file(unreadable)) continue;
    candidates.push_back(model.parent_path() / entry.path().filename());
    if (entry.path().stem() == model.stem()) return candidates.back();
  }
  std::erase_if(candidates, [&](const std::filesystem::path& file) { return !has_name_count(file, classes); });
  std::ranges::sort(candidates);
  for (const std::filesystem::path& file : candidates) {
    if (std::ssize(coco) != classes || std::ranges::equal(read_names(file), coco, is_coco_spelling)) continue;
    fail("the model has no class names, and both {0} and COCO's would fit: choose with --names {1}, or --names {2}",
         file.string(), shell_quote(file.string()), coco_keyword);
  }
  return candidates.size() == 1 ? candidates.front() : std::filesystem::path();
}

bool is_coco_spelling(const std::string& name, const std::string& coco) {
  const auto letters = [](const std::string& text) {
    std::string kept = to_lower(text);
    std::erase_if(kept, [](char letter) { return letter == ' ' || letter == '_' || letter == '-'; });
    return kept;
  };
  constexpr std::array<std::pair<std::string_view, std::string_view>, 5> synonyms{{{"motorbike", "motorcycle"},
                                                                                   {"aeroplane", "airplane"},
                                                                                   {"sofa", "couch"},
                                                                                   {"tvmonitor", "tv"},
                                                                                   {"hairdryer", "hairdrier"}}};
  const std::string given = letters(name);
  const std::string wanted = letters(coco);
  return given == wanted ||
         std::ranges::count(synonyms, std::pair<std::string_view, std::string_view>(given, wanted)) != 0;
}

Strings coco_names(bool sparse) {
  Strings names;
  for (const std::string_view name : split(coco_categories, ',')) {
    if (!name.empty() || sparse) names.push_back(name.empty() ? std::to_string(names.size()) : std::string(name));
  }
  return names;
}

}  // namespace opgraft::conversion
