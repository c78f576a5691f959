#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace opgraft {

std::string_view trim(std::string_view text);
std::string to_lower(std::string_view text);

/// The pieces between separators, empty ones included.
std::vector<std::string_view> split(std::string_view text, char separator);

/// The lines without their ends, which may be LF, CRLF or CR. A final line end adds no line.
std::vector<std::string_view> split_lines(std::string_view text);

/// UTF-8 without a byte-order mark, from UTF-8 or marked UTF-16.
std::string decode_text(std::string_view bytes);

/// Fails with the first line that is not UTF-8. What follows one of `comment_starts` is never read, and may be
/// anything.
void require_utf8(std::string_view text, std::string_view comment_starts = {});

/// A text file as people save it, decoded and checked, within the limit on its size.
std::string read_text_file(const std::filesystem::path& path, std::string_view comment_starts = {});

/// The whole text as a number, whatever the locale, or nothing.
std::optional<std::int64_t> parse_integer(std::string_view text);
std::optional<double> parse_real(std::string_view text);

/// Text from a file, made fit for a one-line message: control characters escaped, and cut when long.
std::string printable(std::string_view text);

/// One word of a shell command, in quotes only if it needs them.
std::string shell_quote(std::string_view word);

}  // namespace opgraft
