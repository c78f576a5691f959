// Serialized state as a view of what a plugin holds.
#pragma once

#include <optional>
#include <string>
#include <tuple>

#include "check/worker/host.hpp"

namespace opgraft::check {

/// All the fields' names and bytes in a row.
std::string flatten(const Fields& state);

/// Of a plugin that has been built, as it is whenever TensorRT serializes one; nothing if it refuses.
std::optional<std::string> state_of(Host& host, const Fields& attributes);

/// Compares states, leaving out the bytes that mean nothing: the padding of a struct that was written whole.
class StateComparison {
 public:
  StateComparison() = default;
  /// Builds the example's plugin a few times, on differently soiled memory.
  explicit StateComparison(Host& host);

  const std::string& reference() const { return reference_; }
  /// Such as "byte 4 of 12 differs".
  std::optional<std::string> difference(const std::string& actual, const std::string& expected) const;

  auto members() { return std::tie(reference_, noise_); }

 private:
  std::string reference_;
  /// Not zero where the bytes of equal plugins differ.
  std::string noise_;
};

}  // namespace opgraft::check
