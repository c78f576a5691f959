#include "base/fail.hpp"

#include <cstdio>
#include <mutex>
#include <utility>

#include "base/options/spelling.hpp"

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

std::string compose_message(fmt::string_view format, fmt::format_args arguments) {
  return fmt::vformat(options::spelled({format.data(), format.size()}), arguments);
}

}  // namespace

WarningHandler set_warning_handler(WarningHandler handler) {
  const std::scoped_lock lock(warning_sink().mutex);
  return std::exchange(warning_sink().handler, std::move(handler));
}

void throw_error(fmt::string_view format, fmt::format_args arguments) {
  throw Error(compose_message(format, arguments));
}

void emit_warning(fmt::string_view format, fmt::format_args arguments) {
  const std::string message = compose_message(format, arguments);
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
