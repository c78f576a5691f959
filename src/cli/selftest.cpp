#include "check/selftest/selftest.hpp"

#include <fmt/format.h>

#include <memory>

#include "cli/commands.hpp"
#include "cli/progress.hpp"
#include "cli/session_options.hpp"
#include "runtime/cuda/device_scope.hpp"

namespace opgraft::cli {

void add_selftest_command(CLI::App& app) {
  const auto plugins = std::make_shared<std::vector<std::filesystem::path>>();
  CLI::App* command =
      app.add_subcommand("selftest", "Run every operator in engines on this GPU and compare with the CPU");
  command->add_option("--plugin", *plugins, "Also test this operator library")->allow_extra_args(false);
  const auto device = std::make_shared<std::optional<int>>();
  add_device_option(*command, *device);
  command->callback([plugins, device] {
    const cuda::DeviceScope scope(*device);
    Progress bar;
    const selftest::Report report = selftest::run(
        *plugins, [&](const BuildProgress& progress) { bar.update(progress.fraction(), progress.phase); });
    bar.clear();
    fmt::print("{}", report.text());
    if (!report.passed()) throw CLI::RuntimeError(1);
  });
}

}  // namespace opgraft::cli
