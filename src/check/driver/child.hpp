// Runs a program that may crash or hang, and collects what it left behind.
#pragma once

#include <chrono>
#include <filesystem>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace opgraft::check {

/// The descriptor that a child writes its journal to, out of the way of whatever a plugin prints.
inline constexpr int journal_descriptor = 3;
/// A child writes one byte here after each piece of work, which restarts its time limit.
inline constexpr int milestone_descriptor = 4;

inline constexpr const char* aborted = "aborted the process";

struct ChildResult {
  /// How it ended, such as `aborted`; empty after exit status 0.
  std::string abnormal_end;
  std::string journal;
  /// Standard output and standard error together.
  std::string printed;
};

/// `input` becomes standard input. `environment` holds NAME=VALUE entries that replace the inherited ones.
ChildResult run_child(const std::filesystem::path& program, std::string_view input,
                      const std::vector<std::string>& environment, std::chrono::milliseconds time_limit,
                      const std::function<void()>& on_milestone);

}  // namespace opgraft::check
