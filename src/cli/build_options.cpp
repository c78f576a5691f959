#include "cli/build_options.hpp"

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <cctype>

#include "opgraft/error.hpp"
#include "opgraft/lower.hpp"

namespace opgraft::cli {
namespace {

template <class Ranges>
void add_ranges(CLI::App& command, const std::string& flag, Ranges& ranges,
                Ranges (*parse)(std::span<const std::string>), const std::string& help) {
  const auto read = [flag, &ranges, parse](const std::vector<std::string>& specifications) {
    try {
      ranges = parse(specifications);
    } catch (const Error& error) {
      throw CLI::ValidationError(flag, error.what());
    }
  };
  command.add_option_function<std::vector<std::string>>(flag, read, help)
      ->type_name("NAME=MIN:OPT:MAX")
      ->allow_extra_args(false);
}

}  // namespace

void add_build_options(CLI::App& command, BuildOptions& options) {
  command.add_flag("--fp16", options.fp16, "Compute in half precision");
  add_ranges(command, "--shape", options.profiles, parse_profiles,
             "A dynamic input's range, as in x=1x3x64x64:4x3x64x64:8x3x64x64");
  add_ranges(command, "--values", options.value_ranges, parse_value_ranges,
             "The range of an input that decides a shape, as in size=-1x2:-1x4:-1x8");
  command.add_option("--timing-cache", options.timing_cache, "Reuse and update this file of kernel timings");
  command.add_option("--plugin", options.plugins, "Also load this operator or plugin library")->allow_extra_args(false);
  command.add_flag("--stock-plugins", options.stock_plugins, "Leave NMS nodes to NVIDIA's plugins");
  command.add_flag("--cublas-and-cudnn", options.cublas_and_cudnn, "Let TensorRT 8 and 10 use those libraries");
}

void show_builds(BuildOptions& options, Progress& progress, std::FILE* stream) {
  options.progress = [&progress](const BuildProgress& build) { progress.update(build.fraction(), build.phase); };
  options.on_lowered = [&progress, stream](const LoweringReport& report) {
    progress.clear();
    fmt::print(stream, "{}", report.summary());
    std::fflush(stream);
  };
}

std::string as_sentence(std::string message) {
  message.at(0) = static_cast<char>(std::toupper(static_cast<unsigned char>(message.at(0))));
  return message + '.';
}

}  // namespace opgraft::cli
