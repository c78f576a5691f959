#include "check/worker/state.hpp"

#include <fmt/format.h>

namespace opgraft::check {

std::string flatten(const Fields& state) {
  std::string bytes;
  for (const OwnedField& field : state) bytes += field.name + field.data;
  return bytes;
}

std::optional<std::string> state_of(Host& host, const Fields& attributes) {
  const std::unique_ptr<Plugin> plugin = host.creator().create(attributes);
  if (!plugin || !host.infer(*plugin) || !host.try_configure(*plugin, host.preferred())) return std::nullopt;
  return flatten(plugin->serialize());
}

StateComparison::StateComparison(Host& host) {
  for (const std::byte value : {usual_dirt, other_dirt, usual_dirt}) {
    set_dirt(value);
    const std::unique_ptr<Plugin> plugin = host.create();
    host.build(*plugin);
    const std::string state = flatten(plugin->serialize());
    noise_.resize(state.size());
    for (std::size_t index = 0; index < std::min(state.size(), reference_.size()); ++index) {
      if (state[index] != reference_[index]) noise_[index] = 1;
    }
    reference_ = state;
  }
}

std::optional<std::string> StateComparison::difference(const std::string& actual, const std::string& expected) const {
  if (actual.size() != expected.size()) return fmt::format("{} bytes instead of {}", actual.size(), expected.size());
  // At another size the padding has moved, and nothing is known about it.
  const bool has_noise = std::ranges::count(noise_, 1) != 0;
  if (has_noise && actual.size() != noise_.size()) return std::nullopt;
  for (std::size_t index = 0; index < actual.size(); ++index) {
    if (actual[index] != expected[index] && !(has_noise && noise_[index] != 0)) {
      return fmt::format("byte {} of {} differs", index, actual.size());
    }
  }
  return std::nullopt;
}

}  // namespace opgraft::check
