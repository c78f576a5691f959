// String attributes that name one of a few choices.
#pragma once

#include <opgraft/op.hpp>

#include <algorithm>
#include <initializer_list>
#include <string>
#include <string_view>

namespace opgraft::ops {

/// The enumerator at the position of `word` in `words`.
template <class Enum>
Enum choose(std::string_view attribute, std::string_view word, std::initializer_list<std::string_view> words) {
  std::string listed;
  for (const std::string_view known : words) listed.append(listed.empty() ? "" : ", ").append(known);
  const auto* found = std::find(words.begin(), words.end(), word);
  kit::require(found != words.end(), attribute, " must be one of ", listed, ", not '", word, "'");
  return static_cast<Enum>(found - words.begin());
}

}  // namespace opgraft::ops
