#include "base/fail.hpp"

#include <cstdio>
#include <mutex>
#include <type_traits>
#include <utility>

#include "base/options/spelling.hpp"
#include "base/url.hpp"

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

/// One with ": " in it is another message, and has been through here.
bool may_be_url(std::string_view text) {
  const auto has = [&](std::string_view part) { return text.find(part) != std::string_view::npos; };
  return (has(":/") || has("//")) && !has(": ");
}

/// Any path may turn out to be a URL with a password.
std::string compose_message(fmt::string_view format, fmt::format_args arguments) {
  std::string message = fmt::vformat(options::spelled({format.data(), format.size()}), arguments);
  // Only an argument's own bounds tell where a password with a space in it ends.
  for (int i = 0; const auto argument = arguments.get(i); ++i) {
    argument.visit([&]<class Value>([[maybe_unused]] Value value) {
      if constexpr (std::is_same_v<Value, fmt::string_view>) {
        const std::string name(value.data(), value.size());
        if (may_be_url(name)) message = hide_secrets_of(name, std::move(message));
      }
    });
  }
  return text_without_secrets(message);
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
