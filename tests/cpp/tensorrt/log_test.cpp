#include "runtime/tensorrt/log.hpp"

#include "opgraft/error.hpp"
#include "runtime/tensorrt/build_monitor.hpp"
#include "support/support.hpp"
#include "support/warnings.hpp"

namespace opgraft::test {
namespace {

using trt::Severity;

void log(Severity severity, const char* message) {
  static_cast<trt::Logger<trt::Major::v11>*>(trt::logger(trt::Major::v11))->log(severity, message);
}

TEST(Log, KeepsTheFirstErrorAsOneLine) {
  const trt::LogScope scope;
  log(Severity::info, "starting");
  EXPECT_FALSE(scope.has_errors());
  log(Severity::error, "4: [network.cpp::validate::3062] Error Code 4: Internal Error (No profile (at all)\nfor x.)");
  log(Severity::error, "2: a consequence");
  EXPECT_EQ(scope.error(), "No profile (at all) for x");
}

TEST(Log, KeepsThreadsApart) {
  const trt::LogScope ours;
  std::thread([] {
    log(Severity::error, "nobody's");
    const trt::LogScope theirs;
    log(Severity::error, "theirs");
    EXPECT_EQ(theirs.error(), "theirs");
  }).join();
  EXPECT_FALSE(ours.has_errors());
}

TEST(Log, PassesOnEachUsefulWarningOnce) {
  trt::LogScope scope;
  log(Severity::warning, "Attribute topK not found in plugin node! Ensure that the plugin creator has a default");
  log(Severity::warning, "boxes will be clipped");
  log(Severity::warning, "boxes will be clipped");
  const Warnings warnings;
  scope.pass_on_warnings();
  EXPECT_EQ(warnings.all(), std::vector<std::string>{"TensorRT: boxes will be clipped"});
}

TEST(BuildMonitor, DividesAStepByItsInnerPhase) {
  BuildProgress last;
  trt::BuildMonitor monitor([&](const BuildProgress& progress) { last = progress; });
  monitor.phase_started("Building", nullptr, 4);
  EXPECT_TRUE(monitor.step_completed("Building", 0));
  monitor.phase_started("Timing", "Building", 2);
  EXPECT_TRUE(monitor.step_completed("Timing", 0));
  EXPECT_EQ(last.phase, "Timing");
  EXPECT_EQ(last.done * 8, last.total * 3);
  monitor.phase_finished("Timing");
  EXPECT_TRUE(monitor.step_completed("Building", 3));
  EXPECT_EQ(last.done, last.total);
}

TEST(BuildMonitor, FollowsTheLogOfTensorRt8) {
  BuildProgress last;
  trt::BuildMonitor monitor([&](const BuildProgress& progress) { last = progress; });
  for (const char* line : {"After vertical fusions: 143 layers", "After concat removal: 120 layers",
                           "=============== Computing costs for ", "Tactic: 0 Time: 0.1",
                           "=============== Computing costs for ", "After reformat layers: 125 layers"}) {
    monitor.read_log(line);
  }
  EXPECT_EQ(last.done, 2);
  EXPECT_EQ(last.total, 120);
}

TEST(BuildMonitor, AnExceptionCancelsTheBuild) {
  trt::BuildMonitor monitor([](const BuildProgress& /*progress*/) { throw Error("stop"); });
  monitor.phase_started("Building", nullptr, 4);
  EXPECT_FALSE(monitor.step_completed("Building", 0));
  EXPECT_TRUE(fails_with([&] { monitor.rethrow(); }, "stop"));
}

}  // namespace
}  // namespace opgraft::test
