#pragma once

#include <fmt/format.h>

#include <string>

#include "opgraft/error.hpp"

namespace opgraft {

[[noreturn]] void throw_error(fmt::string_view format, fmt::format_args arguments);
void emit_warning(fmt::string_view format, fmt::format_args arguments);

/// Throws an Error. Messages start in lower case and have no full stop.
template <class... Arguments>
[[noreturn]] void fail(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  throw_error(format.get(), fmt::make_format_args(arguments...));
}

template <class... Arguments>
void warn(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  emit_warning(format.get(), fmt::make_format_args(arguments...));
}

}  // namespace opgraft
