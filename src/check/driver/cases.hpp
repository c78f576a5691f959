// Decides which plugins to check, and with which attributes and inputs.
#pragma once

#include <string>
#include <vector>

#include "check/driver/protocol.hpp"

namespace opgraft::check {

struct Case {
  PluginDescription plugin;
  /// Has no inputs if nobody said what the plugin takes.
  Example example;
  /// The attributes among the options that the plugin does not declare.
  std::vector<std::string> undeclared;
};

/// From the model's nodes if there is a model; otherwise from the options, or else from the operators' own examples.
std::vector<Case> choose_cases(const std::vector<PluginDescription>& plugins, const CheckOptions& options);

}  // namespace opgraft::check
