// The process in which checks meet the library. It reads its tasks from standard input, and answers in its journal.
#include <sys/prctl.h>
#include <sys/resource.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <iostream>
#include <sstream>

#include "check/driver/wire.hpp"
#include "check/worker/checks.hpp"

namespace opgraft::check {
namespace {

// Crashes are routine here, and a plugin may print without end or hang after the checker has gone.
void contain_process() {
  constexpr rlim_t max_printed_bytes = rlim_t{1} << 30U;
  const rlimit no_core{0, 0};
  const rlimit file_size{max_printed_bytes, max_printed_bytes};
  setrlimit(RLIMIT_CORE, &no_core);
  setrlimit(RLIMIT_FSIZE, &file_size);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  std::setvbuf(stdout, nullptr, _IONBF, 0);
}

void perform(const Task& task) {
  if (task.job == Job::discoverable) return check_discoverable(task);
  if (task.job == Job::entry_points) return check_entry_points(task);
  if (task.job == Job::describe) return describe_library(task);

  const std::map<Job, void (*)(Host&)> jobs{
      {Job::identity, check_identity},
      {Job::attributes, check_attributes},
      {Job::fields_copied, check_fields_copied},
      {Job::clones, check_clones},
      {Job::resources, check_resources},
      {Job::round_trip, check_round_trip},
      {Job::reload, check_reload},
      {Job::formats, check_formats},
      {Job::stream, check_stream},
      {Job::capture, check_capture},
      {Job::workspace, check_workspace},
      {Job::empty_tensors, check_empty_tensors},
      {Job::arbitrary_data, check_arbitrary_data},
      {Job::shapes, check_shapes},
      {Job::cuda_vs_cpu, check_cuda_vs_cpu},
      {Job::repeat_on_cpu, check_repeat_on_cpu},
      {Job::trace, trace_lifecycle},
  };
  Host host(task);
  jobs.at(task.job)(host);
}

}  // namespace
}  // namespace opgraft::check

int main() {
  using namespace opgraft::check;
  contain_process();
  std::ostringstream request;
  request << std::cin.rdbuf();
  for (const Task& task : Wire::decode<std::vector<Task>>(request.str())) perform_task([&] { perform(task); });
  std::_Exit(0);  // The library's static destructors are not under test.
}
