#include "runtime/tensorrt/log.hpp"

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <utility>

#include "base/fail.hpp"
#include "base/text.hpp"

namespace opgraft::trt {
namespace {

/// Warnings that nearly every model gets, or that ask for something opgraft has already seen to.
constexpr std::array routine_warnings{
    "not found in plugin node",
    "CUDA lazy loading",
    "generated with INT64 weights",
    "outside the range of INT32",
    "issues when converting weights",
    "If this is not the desired behavior",
    "Check verbose logs",
    "affected by this issue",
    "Could not set default profile",
    "Missing scale and zero-point",
    "Calibrator is not being used",
    "Calibrator won't be used",
    "has Int64 binding",
    "kFASTER_DYNAMIC_SHAPES_0805",
};

struct OpenScopes {
  std::recursive_mutex mutex;
  std::vector<LogScope*> scopes;
};

/// Never destroyed, like the loggers: an engine in a static variable logs while the process ends.
OpenScopes& open_scopes() {
  static auto* const open = new OpenScopes;
  return *open;
}

template <Major M>
class ScopedLogger final : public Logger<M> {
 public:
  void log(Severity severity, const char* message) noexcept override {
    if (prints_) std::fprintf(stderr, "TensorRT: %s\n", message);
    LogScope::deliver(severity, message);
  }

 private:
  bool prints_ = std::getenv("OPGRAFT_TENSORRT_LOG") != nullptr;
};

void add_once(std::vector<std::string>& messages, std::string message) {
  if (std::find(messages.begin(), messages.end(), message) == messages.end()) messages.push_back(std::move(message));
}

}  // namespace

void* logger(Major major) {
  return visit(major, []<Major M>() -> void* {
    static Logger<M>* const instance = new ScopedLogger<M>;
    return instance;
  });
}

std::string plain_message(std::string_view message) {
  // As in "4: [network.cpp::validate::3062] Error Code 4: Internal Error (Network has dynamic inputs.)".
  const std::size_t open = message.find('(', message.find("Error Code "));
  const std::size_t close = message.rfind(')');
  if (open != std::string_view::npos && close != std::string_view::npos && open < close) {
    message = message.substr(open + 1, close - open - 1);
  }
  std::string line(trim(message));
  std::replace(line.begin(), line.end(), '\n', ' ');
  if (line.ends_with('.')) line.pop_back();
  return line;
}

LogScope::LogScope(std::function<void(std::string_view)> listener) : listener_(std::move(listener)) {
  const std::lock_guard lock(open_scopes().mutex);
  open_scopes().scopes.push_back(this);
}

LogScope::~LogScope() {
  const std::lock_guard lock(open_scopes().mutex);
  std::erase(open_scopes().scopes, this);
}

void LogScope::deliver(Severity severity, std::string_view message) {
  const std::lock_guard lock(open_scopes().mutex);
  const std::vector<LogScope*>& scopes = open_scopes().scopes;
  const auto own = std::find_if(scopes.rbegin(), scopes.rend(),
                                [](const LogScope* scope) { return scope->thread_ == std::this_thread::get_id(); });
  // A builder logs from threads of its own. Only its scope has a listener.
  const auto listens = [](const LogScope* scope) { return static_cast<bool>(scope->listener_); };
  const auto found = own != scopes.rend() ? own : std::find_if(scopes.rbegin(), scopes.rend(), listens);
  if (found == scopes.rend()) return;
  LogScope& scope = **found;

  if (severity <= Severity::error && scope.error_.empty()) scope.error_ = plain_message(message);
  const auto occurs = [&](const char* part) { return message.find(part) != std::string_view::npos; };
  if (severity == Severity::warning && std::none_of(routine_warnings.begin(), routine_warnings.end(), occurs)) {
    add_once(scope.warnings_, plain_message(message));
  }
  if (scope.listener_) scope.listener_(message);
}

bool LogScope::has_errors() const {
  const std::lock_guard lock(open_scopes().mutex);
  return !error_.empty();
}

std::string LogScope::error() const {
  const std::lock_guard lock(open_scopes().mutex);
  return error_.empty() ? "TensorRT gave no reason; set OPGRAFT_TENSORRT_LOG=1 to see its log" : error_;
}

void LogScope::pass_on_warnings() {
  std::unique_lock lock(open_scopes().mutex);
  const std::vector<std::string> warnings = std::exchange(warnings_, {});
  lock.unlock();
  for (const std::string& warning : warnings) warn("TensorRT: {}", warning);
}

}  // namespace opgraft::trt
