// The one rule by which a name becomes an operator.
#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "kit/op/operator.hpp"
#include "opgraft/operator_library.hpp"

namespace opgraft {

/// The operators of some libraries, under their own ONNX names and their aliases.
class OperatorIndex {
 public:
  /// An earlier library hides a later one.
  explicit OperatorIndex(std::span<const OperatorLibrary> libraries);

  /// Without a domain, in any. The first operator of that version; failing that, the first library with the name
  /// answers, with its version 1 if it has one.
  std::optional<op::Operator> find(std::optional<std::string_view> domain, std::string_view name,
                                   std::optional<std::string_view> version = {}) const;

 private:
  struct Spelling {
    std::string domain;
    std::size_t library;
    op::Operator op;
  };

  std::multimap<std::string, Spelling, std::less<>> by_name_;
};

/// For a single look-up.
inline std::optional<op::Operator> find_operator(std::span<const OperatorLibrary> libraries, std::string_view domain,
                                                 std::string_view name) {
  return OperatorIndex(libraries).find(domain, name);
}

/// One of our own, which libopgraft itself runs.
op::Operator builtin_operator(std::string_view name);

}  // namespace opgraft
