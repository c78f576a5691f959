#include "runtime/tensorrt/label.hpp"

#include <cstring>

#include "base/fail.hpp"
#include "base/text.hpp"

namespace opgraft::trt {
namespace {

constexpr std::string_view marker = "opgraft-engine:";
constexpr std::int64_t format_version = 1;

/// Removes digits and dots, and the colon after them, from the front of `text`.
std::string_view take_number(std::string_view& text) {
  const std::size_t end = text.find_first_not_of("0123456789.");
  if (end == std::string_view::npos || text[end] != ':') return {};
  const std::string_view number = text.substr(0, end);
  text.remove_prefix(end + 1);
  return number;
}

std::optional<Label> read_after_marker(std::string_view text) {
  const std::optional<std::int64_t> version = parse_integer(take_number(text));
  if (!version) return std::nullopt;
  if (*version > format_version) {
    fail("a newer opgraft built this engine (its label has version {}, not {}): upgrade opgraft or rebuild the engine",
         *version, format_version);
  }
  const std::string_view tensorrt = take_number(text);
  const std::optional<std::int64_t> length = parse_integer(take_number(text));
  if (tensorrt.empty() || !length || static_cast<std::size_t>(*length) > text.size()) return std::nullopt;
  const auto end = static_cast<std::size_t>(*length);
  return Label{std::string(tensorrt), std::string(text.substr(0, end)),
               text.substr(end).starts_with(Label::independent_rows_mark)};
}

}  // namespace

std::string Label::text() const {
  return fmt::format("{}{}:{}:{}:{}{}", marker, format_version, tensorrt, detector.size(), detector,
                     independent_rows ? independent_rows_mark : "");
}

std::optional<Label> Label::find(std::string_view bytes) {
  std::optional<Label> fullest;
  bool independent_rows = false;
  while (!bytes.empty()) {
    const auto* found = static_cast<const char*>(memmem(bytes.data(), bytes.size(), marker.data(), marker.size()));
    if (found == nullptr) break;
    bytes.remove_prefix(static_cast<std::size_t>(found - bytes.data()) + marker.size());
    std::optional<Label> label = read_after_marker(bytes);
    if (!label) continue;
    bytes.remove_prefix(label->detector.size());
    independent_rows |= label->independent_rows;
    if (!fullest || label->detector.size() > fullest->detector.size()) fullest = std::move(label);
  }
  if (fullest) fullest->independent_rows = independent_rows;
  return fullest;
}

}  // namespace opgraft::trt
