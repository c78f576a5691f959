#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "opgraft/error.hpp"

namespace opgraft::test {

/// Collects the process's warnings while it lives.
class Warnings {
 public:
  Warnings() : previous_(set_warning_handler([this](std::string_view message) { all_.emplace_back(message); })) {}
  ~Warnings() { set_warning_handler(previous_); }
  Warnings(const Warnings&) = delete;
  Warnings& operator=(const Warnings&) = delete;

  [[nodiscard]] const std::vector<std::string>& all() const { return all_; }
  [[nodiscard]] std::string last() const { return all_.empty() ? "" : all_.back(); }

 private:
  std::vector<std::string> all_;
  WarningHandler previous_;
};

}  // namespace opgraft::test
