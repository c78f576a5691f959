// A plugin cannot throw, and its status says nothing, so its messages go to TensorRT's logger.
#pragma once

#include <exception>

#include "tensorrt/abi/callbacks.hpp"

namespace opgraft::trt {

void use_logger_finder(Major major, void* finder) noexcept;

/// Falls back on standard error.
void report(Major major, Severity severity, const char* message) noexcept;

/// The result of `action`, or `failure` once its exception has been reported.
template <class Result, class Action>
Result guarded(Major major, Result failure, const Action& action) noexcept {
  try {
    return action();
  } catch (const std::exception& error) {
    report(major, Severity::error, error.what());
    return failure;
  }
}

/// 0 if `action` succeeds.
template <class Action>
std::int32_t status_of(Major major, const Action& action) noexcept {
  return guarded<std::int32_t>(major, 1, [&] {
    action();
    return 0;
  });
}

}  // namespace opgraft::trt
