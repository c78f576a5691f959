#include "check/driver/schedule.hpp"

#include <algorithm>
#include <atomic>
#include <future>
#include <map>
#include <mutex>
#include <thread>

namespace opgraft::check {
namespace {

using Indices = std::vector<std::size_t>;

// A task has a process to itself, except on a GPU, where starting one takes far longer than most checks.
std::vector<Indices> share_out(const std::vector<Task>& tasks, const Indices& pending) {
  constexpr std::size_t max_per_process = 160;
  std::vector<Indices> groups;
  std::map<trt::Major, std::size_t> open_groups;
  for (const std::size_t index : pending) {
    const Task& task = tasks[index];
    const auto open = open_groups.find(task.major);
    if (task.device == Device::cuda && open != open_groups.end() && groups[open->second].size() < max_per_process) {
      groups[open->second].push_back(index);
      continue;
    }
    if (task.device == Device::cuda) open_groups[task.major] = groups.size();
    groups.push_back({index});
  }
  return groups;
}

// Processes that share a GPU take turns, and slowly.
unsigned process_count(const std::vector<Task>& tasks, const CheckOptions& options) {
  if (options.jobs != 0) return options.jobs;
  const bool on_gpu = std::ranges::count(tasks, Device::cuda, &Task::device) != 0;
  return std::clamp(std::thread::hardware_concurrency(), 1U, on_gpu ? 2U : 8U);
}

class Schedule {
 public:
  Schedule(std::vector<Task> tasks, const CheckOptions& options)
      : tasks_(std::move(tasks)), results_(tasks_.size()), options_(options) {}

  std::vector<WorkerResult> run() {
    Indices pending;
    for (std::size_t index = 0; index < tasks_.size(); ++index) {
      const Task& task = tasks_[index];
      const bool can_start = task.job <= Job::attributes || !task.example.inputs.empty() ||
                             (task.job == Job::cuda_vs_cpu && task.gpu_kernel != GpuKernel::present);
      if (can_start) pending.push_back(index);
      if (!can_start) results_[index].verdict = {CheckOutcome::skipped, needs_example};
    }
    run_all(pending);

    std::erase_if(pending, [&](std::size_t index) { return results_[index].verdict.handover.empty(); });
    for (const std::size_t index : pending) {
      Task& task = tasks_[index];
      task.job = task.job == Job::round_trip ? Job::reload : Job::repeat_on_cpu;
      if (task.job == Job::repeat_on_cpu) task.device = Device::cpu;
      task.handover = std::move(results_[index].verdict.handover);
    }
    run_all(pending);
    return std::move(results_);
  }

 private:
  void run_all(const Indices& pending) {
    total_ += pending.size();
    const std::vector<Indices> groups = share_out(tasks_, pending);
    std::atomic<std::size_t> next = 0;
    const auto work = [&] {
      for (std::size_t index = next++; index < groups.size(); index = next++) run_group(groups[index]);
    };
    std::vector<std::future<void>> threads(std::min<std::size_t>(process_count(tasks_, options_), groups.size()));
    for (std::future<void>& thread : threads) thread = std::async(std::launch::async, work);
    for (std::future<void>& thread : threads) thread.get();
  }

  void run_group(std::span<const std::size_t> group) {
    while (!group.empty()) {
      std::vector<Task> tasks;
      for (const std::size_t index : group) tasks.push_back(tasks_[index]);
      for (WorkerResult& result : run_worker(tasks, options_, [this] { count_one(); })) {
        results_[group.front()] = std::move(result);
        group = group.subspan(1);
      }
    }
  }

  void count_one() {
    const std::scoped_lock lock(progress_mutex_);
    if (options_.progress) options_.progress(++done_, total_);
  }

  std::vector<Task> tasks_;
  std::vector<WorkerResult> results_;
  const CheckOptions& options_;
  std::mutex progress_mutex_;
  std::size_t done_ = 0;
  std::size_t total_ = 0;
};

}  // namespace

std::vector<WorkerResult> run_tasks(std::vector<Task> tasks, const CheckOptions& options) {
  return Schedule(std::move(tasks), options).run();
}

}  // namespace opgraft::check
