// Errors without fmt, which an operator library does not link.
#pragma once

#include <opgraft/error.hpp>
#include <opgraft/op/messages.hpp>

#include <string>

namespace opgraft::op {

template <class... Parts>
[[noreturn]] void refuse(const Parts&... parts) {
  throw Error((kit::detail::text(parts) + ...));
}

/// `text(item)` for each item, between separators.
template <class Range, class Text>
std::string join(const Range& items, std::string_view separator, const Text& text) {
  std::string joined;
  std::string_view before;
  for (const auto& item : items) {
    joined.append(before).append(text(item));
    before = separator;
  }
  return joined;
}

}  // namespace opgraft::op
