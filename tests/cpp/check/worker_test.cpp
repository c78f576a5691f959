// On a GPU a worker takes many tasks. These give it several on the CPU.
#include "check/driver/worker.hpp"

#include <cstdlib>

#include "support/support.hpp"

namespace opgraft::check {
namespace {

class CheckWorker : public testing::Test {
 protected:
  void TearDown() override { unsetenv("PLUGIN_FAULT"); }

  std::vector<WorkerResult> run(const char* fault, const std::vector<Job>& jobs) {
    setenv("PLUGIN_FAULT", fault, 1);
    std::vector<Task> tasks;
    for (const Job job : jobs) {
      tasks.push_back({.job = job,
                       .library = test::build_dir() / "tests/libfaulty_plugin.so",
                       .plugin = {"Scale", "1", "acme"},
                       .example = parse_example("B,N gain=2.0 shift=3"),
                       .device = Device::cpu});
    }
    return run_worker(tasks, {.use_gpu = false}, [&] { ++reported; });
  }

  int reported = 0;
};

TEST_F(CheckWorker, GoesOnAfterAPassOrASkip) {
  const auto results = run("", {Job::clones, Job::stream, Job::resources, Job::trace});
  ASSERT_EQ(results.size(), 4);
  EXPECT_EQ(reported, 4);
  EXPECT_EQ(results[0].verdict.outcome, CheckOutcome::passed);
  EXPECT_EQ(results[1].verdict.outcome, CheckOutcome::skipped);
  EXPECT_EQ(results[2].verdict.outcome, CheckOutcome::passed);
  EXPECT_EQ(results[3].trace.at(1), "  creator createPlugin(gain, shift) -> p0");
}

TEST_F(CheckWorker, StopsAtAFindingThatCarriesNoEarlierChecksAdvice) {
  const auto results = run("no_workspace", {Job::identity, Job::workspace, Job::identity});
  ASSERT_EQ(results.size(), 2);
  EXPECT_EQ(results[1].verdict.outcome, CheckOutcome::failed);
  EXPECT_EQ(results[1].verdict.advice.owner, Job::workspace);
}

TEST_F(CheckWorker, CountsACrashInAFreshProcessOnly) {
  EXPECT_EQ(run("keeps_field_pointer", {Job::identity, Job::fields_copied}).size(), 1);
  const auto results = run("keeps_field_pointer", {Job::fields_copied, Job::identity});
  ASSERT_EQ(results.size(), 1);
  EXPECT_EQ(results[0].verdict.outcome, CheckOutcome::failed);
}

}  // namespace
}  // namespace opgraft::check
