#include "cli/session_options.hpp"

#include <CLI/CLI.hpp>

#include "cli/build_output.hpp"

namespace opgraft::cli {

void add_session_options(CLI::App& command, SessionOptions& options) {
  command.add_option("--plugin", options.plugins, "An operator library to load; may be repeated")
      ->type_name("LIBRARY")
      ->allow_extra_args(false);
  command.add_option("--threads", options.threads, "ONNX Runtime's threads (default: one per core)")
      ->type_name("N")
      ->check(CLI::Range(1, 4096).description(""));
  command.add_option("--timing-cache", options.build.timing_cache, "Speeds up building an engine; read and updated")
      ->type_name("FILE");
  add_device_option(command, options.device);
}

void add_device_option(CLI::App& command, std::optional<int>& device) {
  command
      .add_option_function<int>(
          "--device", [&device](int index) { device = index; }, "The GPU, as CUDA numbers them")
      ->type_name("N")
      ->check(CLI::Range(0, 1023).description(""));
}

SessionOptions showing_builds(SessionOptions options, Progress& progress) {
  show_builds(options.build, progress, stderr);
  return options;
}

}  // namespace opgraft::cli
