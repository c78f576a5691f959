// Messages are written with flags, and reach each caller in its own words: "--max-det" is `max_detections` in C++.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace opgraft::options {

class Rows;

enum class Caller : std::uint8_t { cpp, command, python };

/// For the whole process, which is C++ until the command starts or the Python package is imported.
void set_caller(Caller caller);

/// Makes a table's flags known, when the library is loaded. `rows` must last.
struct Spellings {
  explicit Spellings(const Rows& rows);
};

/// `text` with the known flags in the caller's words. A flag starts a word, and one between backquotes is part of a
/// command and stays. fail() and warn() do this to their format, and so never to a user's text.
std::string spelled(std::string_view text);

}  // namespace opgraft::options
