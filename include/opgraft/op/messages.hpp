// Refusing and warning. The host puts the operator's name in front of the message.
#pragma once

#include <string>
#include <string_view>
#include <type_traits>

namespace opgraft::kit {
namespace detail {

[[noreturn]] void throw_error(const std::string& message);
void log_warning(const std::string& message);
std::string number_text(double number);

template <class T>
std::string text(const T& part) {
  if constexpr (std::is_convertible_v<T, std::string_view>) {
    return std::string(std::string_view(part));
  } else if constexpr (std::is_integral_v<T>) {
    return std::to_string(part);
  } else if constexpr (std::is_floating_point_v<T>) {
    return number_text(part);
  } else if constexpr (requires { part.to_string(); }) {
    return part.to_string();
  } else {
    return text(*part);
  }
}

}  // namespace detail

/// Fails the current call unless `condition` holds. The parts (text, numbers, attributes, shapes) make the message.
template <class... Parts>
void require(bool condition, const Parts&... parts) {
  if (!condition) detail::throw_error((detail::text(parts) + ...));
}

/// Writes to the host's log. Call it from validate().
template <class... Parts>
void warn(const Parts&... parts) {
  detail::log_warning((detail::text(parts) + ...));
}

}  // namespace opgraft::kit
