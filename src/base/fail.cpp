#include "base/fail.hpp"

#include <cstdio>
#include <mutex>
#include <utility>

namespace opgraft {
namespace {

struct WarningSink {
  std::mutex mutex;
  WarningHandler handler;
};

WarningSink& warning_sink() {
  static WarningSink sink;
  return sink;
}

}  // namespace

WarningHandler set_warning_handler(WarningHandler handler) {
  const std::scoped_lock lock(warning_sink().mutex);
  return std::exchange(warning_sink().handler, std::move(handler));
}

void throw_error(fmt::string_view format, fmt::format_args arguments) { throw Error(fmt::vformat(format, arguments)); }

void emit_warning(fmt::string_view format, fmt::format_args arguments) {
  const std::string message = fmt::vformat(format, arguments);
  // The handler runs outside the lock: Python's takes the GIL.
  const WarningHandler handler = [] {
    const std::scoped_lock lock(warning_sink().mutex);
    return warning_sink().handler;
  }();
  if (handler) {
    handler(message);
  } else {
    fmt::print(stderr, "warning: {}\n", message);
  }
}

}  // namespace opgraft
