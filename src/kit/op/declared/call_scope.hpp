// What an operator's code may reach during one call from its host, without having it passed along.
#pragma once

#include <opgraft/descriptor.h>

#include <exception>

namespace opgraft::kit::detail {

class CallScope {
 public:
  CallScope(const opgraft_log* log, const opgraft_shape_call* shapes);
  ~CallScope();
  CallScope(const CallScope&) = delete;
  CallScope& operator=(const CallScope&) = delete;

  /// This thread's innermost scope, or null.
  static const CallScope* current();

  void report(int severity, const char* message) const;
  const opgraft_shape_call* shapes() const { return shapes_; }

 private:
  const opgraft_log* log_;
  const opgraft_shape_call* shapes_;
  const CallScope* outer_;
};

/// Runs `body`. An exception becomes an error in the log and a non-zero status.
template <class Body>
int guarded(const opgraft_log* log, const Body& body, const opgraft_shape_call* shapes = nullptr) noexcept {
  const CallScope scope(log, shapes);
  try {
    body();
    return 0;
  } catch (const std::exception& error) {
    scope.report(OPGRAFT_LOG_ERROR, error.what());
  } catch (...) {
    scope.report(OPGRAFT_LOG_ERROR, "threw something that is not a std::exception");
  }
  return 1;
}

}  // namespace opgraft::kit::detail
