// Spreads tasks over worker processes.
#pragma once

#include <vector>

#include "check/driver/worker.hpp"

namespace opgraft::check {

/// One result for each task, from its second half if it has one.
std::vector<WorkerResult> run_tasks(std::vector<Task> tasks, const CheckOptions& options);

}  // namespace opgraft::check
