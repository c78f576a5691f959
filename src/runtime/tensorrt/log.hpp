// TensorRT explains a failure only to its logger. This one keeps the messages for the call that caused them.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "tensorrt/abi/callbacks.hpp"

namespace opgraft::trt {

/// The process's Logger<major>. With OPGRAFT_TENSORRT_LOG set, it also prints every message.
void* logger(Major major);

/// Collects what TensorRT logs on this thread while it exists.
class LogScope {
 public:
  /// `listener` hears every message, also those of threads that have no scope.
  explicit LogScope(std::function<void(std::string_view)> listener = {});
  ~LogScope();
  LogScope(const LogScope&) = delete;
  LogScope& operator=(const LogScope&) = delete;

  bool has_errors() const;
  /// The first error, which is the cause of those after it, worded to follow a colon.
  std::string error() const;
  /// Hands the warnings that a user can act on to the warning handler.
  void pass_on_warnings();

  static void deliver(Severity severity, std::string_view message);

 private:
  std::function<void(std::string_view)> listener_;
  std::thread::id thread_ = std::this_thread::get_id();
  std::string error_;
  std::vector<std::string> warnings_;
};

/// Without line breaks, and without the error codes and source positions that TensorRT wraps a message in.
std::string plain_message(std::string_view message);

}  // namespace opgraft::trt
