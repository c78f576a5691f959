#pragma once

#include <functional>
#include <stdexcept>
#include <string_view>

namespace opgraft {

/// What every failure in the C++ API throws. The message is one line that names the cause.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

using WarningHandler = std::function<void(std::string_view message)>;

/// Sends the process's warnings to `handler` and returns the previous one. An empty handler means standard error.
WarningHandler set_warning_handler(WarningHandler handler);

}  // namespace opgraft
