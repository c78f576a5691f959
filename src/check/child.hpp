// Runs a program that may crash or hang, and collects what it left behind.
#pragma once

#include <chrono>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace opgraft::check {

/// The descriptor that a child writes its journal to, out of the way of whatever a plugin prints.
inline constexpr int journal_descriptor = 3;

struct ChildResult {
  /// How it ended, such as "crashed (SIGSEGV, Segmentation fault)"; empty after exit status 0.
  std::string abnormal_end;
  std::string journal;
  /// Standard output and standard error together.
  std::string printed;
};

/// `input` becomes standard input. `environment` holds NAME=VALUE entries that replace the inherited ones.
ChildResult run_child(const std::filesystem::path& program, std::string_view input,
                      const std::vector<std::string>& environment, std::chrono::milliseconds time_limit);

}  // namespace opgraft::check
