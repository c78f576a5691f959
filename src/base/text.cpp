#include "base/text.hpp"

#include <fmt/format.h>
#include <iconv.h>

#include <algorithm>
#include <charconv>

#include "base/fail.hpp"
#include "base/files.hpp"
#include "opgraft/limits.hpp"

namespace opgraft {
namespace {

template <class Number>
std::optional<Number> parse_whole(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  Number value{};
  const char* const end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, value);
  if (error != std::errc{} || stop != end) return std::nullopt;
  return value;
}

struct Transcoded {
  std::string utf8;
  std::optional<std::size_t> broken_at;
};

Transcoded to_utf8(std::string_view text, const char* encoding) {
  std::string utf8(2 * text.size(), '\0');
  char* in = const_cast<char*>(text.data());
  char* out = utf8.data();
  std::size_t in_left = text.size();
  std::size_t out_left = utf8.size();
  iconv_t converter = iconv_open("UTF-8", encoding);
  if (reinterpret_cast<std::intptr_t>(converter) == -1)
    fail("this system cannot read {} text: save it as UTF-8", encoding);
  iconv(converter, &in, &in_left, &out, &out_left);
  iconv_close(converter);
  utf8.resize(utf8.size() - out_left);
  return {std::move(utf8), in_left == 0 ? std::nullopt : std::optional(text.size() - in_left)};
}

/// NUL is UTF-8, but only UTF-16 and binary files have it.
bool is_utf8_text(std::string_view text) {
  if (std::ranges::any_of(text, [](unsigned char byte) { return byte == 0 || byte > 0xF4; })) return false;
  return std::ranges::all_of(text, [](unsigned char byte) { return byte < 0x80; }) || !to_utf8(text, "UTF-8").broken_at;
}

}  // namespace

std::string_view trim(std::string_view text) {
  constexpr std::string_view blanks = " \t\r\n\f\v";
  const std::size_t first = text.find_first_not_of(blanks);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(blanks) - first + 1);
}

std::string to_lower(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) {
    if (letter >= 'A' && letter <= 'Z') letter += 'a' - 'A';
  }
  return lower;
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  while (true) {
    const std::size_t end = text.find(separator);
    pieces.push_back(text.substr(0, end));
    if (end == std::string_view::npos) return pieces;
    text.remove_prefix(end + 1);
  }
}

std::vector<std::string_view> split_lines(std::string_view text) {
  std::vector<std::string_view> lines;
  while (!text.empty()) {
    const std::size_t end = std::min(text.find_first_of("\r\n"), text.size());
    lines.push_back(text.substr(0, end));
    text.remove_prefix(end);
    if (text.starts_with('\r')) text.remove_prefix(1);
    if (text.starts_with('\n')) text.remove_prefix(1);
  }
  return lines;
}

std::string decode_text(std::string_view bytes) {
  if (bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF")) {
    auto [utf8, broken_at] = to_utf8(bytes, "UTF-16");
    if (broken_at) fail("the text starts as UTF-16 but is broken at byte {}", *broken_at);
    return std::move(utf8);
  }
  if (bytes.starts_with("\xEF\xBB\xBF")) bytes.remove_prefix(3);
  return std::string(bytes);
}

void require_utf8(std::string_view text, std::string_view comment_starts) {
  int number = 0;
  for (const std::string_view line : split_lines(text)) {
    ++number;
    if (is_utf8_text(line.substr(0, line.find_first_of(comment_starts)))) continue;
    fail("line {} is not UTF-8 ('{}'): save the text as UTF-8", number, printable(line));
  }
}

std::string read_text_file(const std::filesystem::path& path, std::string_view comment_starts) {
  const std::string bytes = read_file(path, limits::text_file_bytes);
  try {
    std::string text = decode_text(bytes);
    require_utf8(text, comment_starts);
    return text;
  } catch (const Error& error) {
    fail("{}: {}", path.string(), error.what());
  }
}

std::optional<std::int64_t> parse_integer(std::string_view text) { return parse_whole<std::int64_t>(text); }

std::optional<double> parse_real(std::string_view text) { return parse_whole<double>(text); }

std::string printable(std::string_view text) {
  constexpr std::size_t longest = 60;
  const std::string quoted = fmt::format("{:?}", text.substr(0, longest));
  return quoted.substr(1, quoted.size() - 2) + (text.size() > longest ? "..." : "");
}

std::string shell_quote(std::string_view word) {
  constexpr std::string_view plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,:/@%";
  if (!word.empty() && word.find_first_not_of(plain) == std::string_view::npos) return std::string(word);
  std::string quoted = "'";
  for (const char character : word) quoted += character == '\'' ? std::string(R"('\'')") : std::string(1, character);
  return quoted + "'";
}

}  // namespace opgraft
