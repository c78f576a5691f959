#pragma once

#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <string>

namespace opgraft::inspect {

using Json = nlohmann::ordered_json;

/// The same facts for a program and for a person.
struct Report {
  Json json;
  std::string text;

  void line(std::string_view label, std::string_view value) { text += fmt::format("{:<12} {}\n", label, value); }
};

}  // namespace opgraft::inspect
