#include "opgraft/check.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "base/text.hpp"
#include "check/driver/cases.hpp"
#include "check/driver/elf.hpp"
#include "check/driver/schedule.hpp"
#include "check/driver/wire.hpp"
#include "opgraft/descriptor.h"
#include "runtime/cuda/device_scope.hpp"

namespace opgraft {
namespace check {
namespace {

struct Step {
  std::size_t subject;
  Job job;
  WorkerResult result;
};

std::vector<trt::Major> majors_to_play(const std::filesystem::path& path, const LibraryFile& file, int requested) {
  if (requested == 0 && file.exported.contains(OPGRAFT_LIBRARY_SYMBOL)) {
    return {trt::majors_newest_first.rbegin(), trt::majors_newest_first.rend()};
  }
  std::vector<std::string> names = file.needed;
  names.push_back(file.soname);
  for (const std::string& name : names) {
    const std::size_t suffix = name.find(".so.");
    if (requested != 0 || !name.starts_with("libnvinfer") || suffix == std::string::npos) continue;
    requested = static_cast<int>(parse_integer(split(std::string_view(name).substr(suffix + 4), '.')[0]).value_or(0));
  }
  if (requested == 0) {
    fail("{} does not link TensorRT; if it is a plugin library, say which version it is for with --tensorrt",
         path.string());
  }
  const std::optional<trt::Major> major = trt::known_major(requested);
  if (!major) fail("TensorRT {} is not supported; 8, 10 and 11 are", requested);
  return {*major};
}

Device device_for(const PluginDescription& plugin, bool has_gpu) {
  if (has_gpu && plugin.gpu_kernel == GpuKernel::present) return Device::cuda;
  return plugin.runs_on_cpu ? Device::cpu : Device::none;
}

bool is_same_fault(const WorkerResult& first, const WorkerResult& second) {
  return first.verdict.advice.expected == second.verdict.advice.expected ||
         (first.verdict.text == second.verdict.text && method_of(first.last_call) == method_of(second.last_call));
}

// One fault can stop many checks. The check that is about it reports it, or else the first to meet it.
const Step& reporter_of(const Step& step, const std::vector<Step>& steps) {
  const auto owns_its_fault = [](const Step& each) { return each.job == each.result.verdict.advice.owner; };
  if (owns_its_fault(step)) return step;  // NOLINT(bugprone-return-const-ref-from-parameter): it is one of `steps`.
  const Step* first = nullptr;
  for (const Step& other : steps) {
    const bool failed = other.job != Job::trace && other.result.verdict.outcome == CheckOutcome::failed;
    if (!failed || other.subject != step.subject || !is_same_fault(other.result, step.result)) continue;
    if (owns_its_fault(other)) return other;
    if (first == nullptr) first = &other;
  }
  return *first;
}

CheckResult result_of(const Step& step, const std::vector<Step>& steps) {
  const Verdict& verdict = step.result.verdict;
  const std::string name(name_of(step.job));
  if (verdict.outcome != CheckOutcome::failed) return {name, verdict.outcome, verdict.text};
  if (const Step& reporter = reporter_of(step, steps); &reporter != &step) {
    return {name, CheckOutcome::skipped, fmt::format("stopped by the fault that {} reports", name_of(reporter.job))};
  }
  return {name,
          CheckOutcome::failed,
          "",
          {step.result.last_call, verdict.advice.expected, verdict.text, verdict.advice.fix}};
}

class Checker {
 public:
  Checker(const std::filesystem::path& library, const CheckOptions& options) : options_(options), report_{library} {}

  CheckReport run() {
    for (const std::string& name : options_.checks) {
      if (std::ranges::find(check_names, name) == check_names.end()) {
        fail("there is no check named {}; the checks are {}", printable(name), fmt::join(check_names, ", "));
      }
    }
    if (options_.device && !options_.use_gpu) fail("--device and --no-gpu exclude each other");
    if (options_.device) cuda::require_device(*options_.device);
    const LibraryFile file = read_library_file(report_.library);
    const std::vector<trt::Major> majors = majors_to_play(report_.library, file, options_.tensorrt);
    const bool ours = file.exported.contains(OPGRAFT_LIBRARY_SYMBOL);
    for (const trt::Major major : majors) {
      add_subject({}, task_for(major), Job::discoverable, Job::entry_points);
    }
    for (const trt::Major major : majors) {
      // An opgraft library gives TensorRT 10 and 11 the same V3 objects.
      if (majors.size() == 1 || major != trt::Major::v10) add_plugins(major, ours);
    }

    std::vector<WorkerResult> results = run_tasks(std::move(tasks_), options_);
    for (std::size_t index = 0; index < results.size(); ++index) steps_[index].result = std::move(results[index]);
    for (const Step& step : steps_) {
      CheckSubject& subject = report_.subjects[step.subject];
      if (step.job != Job::trace) {
        subject.results.push_back(result_of(step, steps_));
        continue;
      }
      subject.trace = step.result.trace;
      if (step.result.verdict.outcome != CheckOutcome::passed) {
        subject.trace.push_back("Stopped: " + step.result.verdict.text);
      }
    }
    // A library that crashes as it loads has its finding by now. Any other failure to list it must not look like a
    // pass.
    if (!unlisted_.empty() && report_.count(CheckOutcome::failed) == 0) {
      fail("cannot list the plugins of {}: {}", report_.library.string(), unlisted_);
    }
    return report_;
  }

 private:
  Task task_for(trt::Major major) const {
    return {.library = std::filesystem::absolute(report_.library).string(),
            .major = major,
            .model = options_.model.string()};
  }

  void add_step(const Task& task) {
    steps_.push_back({report_.subjects.size(), task.job});
    tasks_.push_back(task);
  }

  void add_subject(CheckSubject subject, Task task, Job first, Job last) {
    subject.tensorrt = static_cast<int>(task.major);
    for (task.job = first; task.job <= last; task.job = static_cast<Job>(static_cast<int>(task.job) + 1)) {
      if (options_.checks.empty() || std::ranges::find(options_.checks, name_of(task.job)) != options_.checks.end()) {
        add_step(task);
      }
    }
    task.job = Job::trace;
    if (options_.trace && !subject.plugin.empty()) add_step(task);
    report_.subjects.push_back(std::move(subject));
  }

  void add_plugins(trt::Major major, bool ours) {
    const Verdict described = run_worker({task_for(major)}, options_, [] {})[0].verdict;
    if (described.outcome == CheckOutcome::failed) {
      unlisted_ = described.text;
      return;
    }
    const auto library = Wire::decode<LibraryDescription>(described.handover);
    for (const Case& each : choose_cases(library.plugins, options_)) {
      if (ours && !each.undeclared.empty()) {
        fail("{} has no attribute '{}'", printable(each.plugin.identity.name), printable(each.undeclared.front()));
      }
      warn_of_undeclared_attributes(each);
      Task task = task_for(major);
      task.plugin = each.plugin.identity;
      task.aliases = each.plugin.aliases;
      task.example = each.example;
      task.has_cpu_kernel = each.plugin.runs_on_cpu;
      task.gpu_kernel = each.plugin.gpu_kernel;
      task.lacked_type = each.plugin.lacked_type;
      task.device = device_for(each.plugin, library.has_gpu);
      CheckSubject subject{
          .plugin = task.plugin.name, .interface = each.plugin.interface, .example = to_string(each.example)};
      if (task.plugin.version != "1") subject.plugin += " version " + task.plugin.version;
      if (task.device != Device::none) subject.device = task.device == Device::cuda ? "cuda" : "cpu";
      add_subject(std::move(subject), std::move(task), Job::identity, ours ? Job::cuda_vs_cpu : Job::shapes);
    }
  }

  /// Not an error, since many hand-written plugins read fields that they do not declare.
  void warn_of_undeclared_attributes(const Case& each) {
    for (const std::string& name : each.undeclared) {
      if (!warned_of_.insert(name).second) continue;
      warn("{} declares no attribute named {}, and may ignore it", printable(each.plugin.identity.name),
           printable(name));
    }
  }

  const CheckOptions& options_;
  std::set<std::string> warned_of_;
  CheckReport report_;
  /// Why the plugins could not be listed, or empty.
  std::string unlisted_;
  std::vector<Task> tasks_;
  /// One for each task.
  std::vector<Step> steps_;
};

}  // namespace
}  // namespace check

CheckReport check_library(const std::filesystem::path& library, const CheckOptions& options) {
  return check::Checker(library, options).run();
}

}  // namespace opgraft
