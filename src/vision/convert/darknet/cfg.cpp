#include "vision/convert/darknet/cfg.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <limits>
#include <utility>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "opgraft/limits.hpp"

namespace opgraft::darknet {
namespace {

std::string long_name(std::string_view name) {
  static const std::map<std::string_view, std::string_view> aliases{
      {"avg", "avgpool"}, {"conv", "convolutional"}, {"local_avg", "local_avgpool"},
      {"max", "maxpool"}, {"network", "net"},        {"soft", "softmax"}};
  const auto alias = aliases.find(name);
  return std::string(alias != aliases.end() ? alias->second : name);
}

/// Darknet drops blanks anywhere in a line.
std::string without_blanks_and_comment(std::string_view line) {
  std::string kept(line.substr(0, line.find_first_of(comment_starts)));
  std::erase_if(kept, [](char letter) { return letter == ' ' || letter == '\t'; });
  return kept;
}

/// One letter is added, missing or wrong, or two have changed places.
bool is_one_slip_from(std::string_view a, std::string_view b) {
  for (; !a.empty() && b.starts_with(a.front()); b.remove_prefix(1)) a.remove_prefix(1);
  for (; !a.empty() && b.ends_with(a.back()); b.remove_suffix(1)) a.remove_suffix(1);
  return std::max(a.size(), b.size()) == 1 || (a.size() == 2 && b.size() == 2 && a[0] == b[1] && a[1] == b[0]);
}

/// A cfg has many keys that only training reads, so unknown ones pass. Without one of these the weights would still
/// fit, and the detections would be wrong.
std::string_view misspelt_key(std::string_view key) {
  constexpr std::array keys{"activation", "dilation",  "group_id", "letter_box", "new_coords",
                            "padding",    "scale_x_y", "softmax",  "stride"};
  const auto* const meant =
      std::ranges::find_if(keys, [&](std::string_view each) { return is_one_slip_from(key, each); });
  return meant == keys.end() ? "" : *meant;
}

}  // namespace

Section::Section(std::string file, int line, int layer, std::string name)
    : file_(std::move(file)), line_(line), layer_(layer), name_(std::move(name)) {}

std::string Section::title() const {
  return layer_ < 0 ? fmt::format("[{}]", printable(name_)) : fmt::format("layer {} [{}]", layer_, printable(name_));
}

void Section::add(std::string key, std::string value, int line) {
  options_.try_emplace(std::move(key), Option{std::move(value), line});
}

std::string Section::text(std::string_view key, std::string_view fallback) const {
  const auto option = options_.find(key);
  return option != options_.end() ? option->second.value : std::string(fallback);
}

std::vector<double> Section::numbers(std::string_view key, double largest) const {
  if (!has(key)) reject(key, fmt::format("`{}` is missing", key));
  std::string list = text(key, "");
  if (list.ends_with(',')) list.pop_back();
  std::vector<double> values;
  for (std::string_view item : split(list, ',')) {
    if (item.starts_with('+')) item.remove_prefix(1);
    // Like Darknet, read the number that the text starts with and ignore the rest.
    double value = 0;
    const bool parsed = std::from_chars(item.data(), item.data() + item.size(), value).ec == std::errc{};
    if (!parsed) reject(key, fmt::format("`{}` needs a number, not '{}'", key, printable(item)));
    if (!(std::abs(value) <= largest)) reject(key, fmt::format("`{}` is out of range: {}", key, value));
    values.push_back(value);
  }
  return values;
}

std::vector<int> Section::integers(std::string_view key) const {
  const std::vector<double> values = numbers(key, largest_integer);
  return {values.begin(), values.end()};
}

std::vector<float> Section::reals(std::string_view key) const {
  const std::vector<double> values = numbers(key, std::numeric_limits<float>::max());
  return {values.begin(), values.end()};
}

int Section::integer(std::string_view key, int fallback, int least) const {
  const int value = has(key) ? integers(key).front() : fallback;
  if (value >= least) return value;
  reject(key, has(key) ? fmt::format("`{}` must be at least {}, not {}", key, least, value)
                       : fmt::format("`{}` is missing", key));
}

float Section::real(std::string_view key, float fallback) const {
  if (!has(key)) return fallback;
  const std::vector<float> values = reals(key);
  if (values.size() > 1) reject(key, fmt::format("`{}` needs one number, with a point for decimals", key));
  return values.front();
}

std::string Section::place(std::string_view key) const {
  const auto option = options_.find(key);
  return fmt::format("{}, line {}: {}", file_, option != options_.end() ? option->second.line : line_, title());
}

void Section::reject(std::string_view key, std::string_view problem) const { fail("{}: {}", place(key), problem); }

std::vector<Section> parse_cfg(std::string_view text, const std::string& file) {
  std::vector<Section> sections;
  int number = 0;
  for (const std::string_view written : split_lines(text)) {
    ++number;
    const std::string line = to_lower(without_blanks_and_comment(written));
    if (line.empty()) continue;
    const std::size_t equals = line.find('=');
    if (line.starts_with('[') && line.ends_with(']')) {
      const int layer = static_cast<int>(sections.size()) - 1;
      if (layer >= limits::darknet_layers)
        fail("{}, line {}: more than {} layers", file, number, limits::darknet_layers);
      sections.emplace_back(file, number, layer, long_name(line.substr(1, line.size() - 2)));
    } else if (sections.empty()) {
      fail("{}, line {}: a Darknet cfg starts with [net], not '{}'", file, number, printable(trim(written)));
    } else if (equals == std::string::npos || equals == 0) {
      fail("{}, line {}: expected [section] or key=value, not '{}'", file, number, printable(trim(written)));
    } else {
      const std::string key = line.substr(0, equals);
      sections.back().add(key, line.substr(equals + 1), number);
      if (const std::string_view meant = misspelt_key(key); !meant.empty()) {
        sections.back().reject(
            key, fmt::format("there is no key `{}`: write `{}`, or remove the line if Darknet trained with it",
                             printable(key), meant));
      }
    }
  }
  if (sections.empty()) fail("{} is empty: a Darknet cfg starts with [net]", file);
  if (sections.front().name() != "net") sections.front().reject({}, "a Darknet cfg starts with [net]");
  return sections;
}

}  // namespace opgraft::darknet
