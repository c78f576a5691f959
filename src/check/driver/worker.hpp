// Gives tasks to a new worker process, and reads what became of them.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "check/driver/protocol.hpp"

namespace opgraft::check {

struct WorkerResult {
  /// The worker's own, or a failure if it crashed or hung.
  Verdict verdict;
  std::string last_call;
  /// The calls under their phases; filled for Job::trace only.
  std::vector<std::string> trace;
};

/// Gives the results of the first tasks, and at least one: a worker stops at a failure. A crash counts only in a
/// worker's first task, since an earlier one may have caused it. `on_result` is called as each task ends.
std::vector<WorkerResult> run_worker(const std::vector<Task>& tasks, const CheckOptions& options,
                                     const std::function<void()>& on_result);

}  // namespace opgraft::check
