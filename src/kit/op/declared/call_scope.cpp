#include "kit/op/declared/call_scope.hpp"

#include <opgraft/error.hpp>
#include <opgraft/op/messages.hpp>

#include <array>
#include <charconv>
#include <utility>

namespace opgraft::kit::detail {
namespace {

thread_local const CallScope* innermost = nullptr;

}  // namespace

CallScope::CallScope(const opgraft_log* log, const opgraft_shape_call* shapes)
    : log_(log), shapes_(shapes), outer_(std::exchange(innermost, this)) {}

CallScope::~CallScope() { innermost = outer_; }

const CallScope* CallScope::current() { return innermost; }

void CallScope::report(int severity, const char* message) const {
  if (log_ != nullptr) log_->report(log_->context, severity, message);
}

void throw_error(const std::string& message) { throw Error(message); }

void log_warning(const std::string& message) {
  if (innermost != nullptr) innermost->report(OPGRAFT_LOG_WARNING, message.c_str());
}

std::string number_text(double number) {
  std::array<char, 32> text{};
  // Most numbers here were floats, whose shortest spelling is the one that the user wrote.
  const auto narrow = static_cast<float>(number);
  char* end = narrow == number ? std::to_chars(text.begin(), text.end(), narrow).ptr
                               : std::to_chars(text.begin(), text.end(), number).ptr;
  return {text.data(), end};
}

}  // namespace opgraft::kit::detail
