// Gives one task to a new worker process, and reads what became of it.
#pragma once

#include <string>
#include <vector>

#include "check/protocol.hpp"

namespace opgraft::check {

struct WorkerResult {
  /// The worker's own, or a failure if it crashed or hung.
  Verdict verdict;
  std::string last_call;
  /// The calls under their phases; filled for Job::trace only.
  std::vector<std::string> trace;
};

WorkerResult run_worker(const Task& task, const CheckOptions& options);

}  // namespace opgraft::check
