#include "opgraft/check.hpp"

#include <fmt/format.h>

#include <memory>

#include "cli/commands.hpp"
#include "cli/progress.hpp"
#include "cli/session_options.hpp"

namespace opgraft::cli {
namespace {

struct CheckArguments {
  std::string library;
  std::string model;
  CheckOptions options;
  double seconds = std::chrono::duration<double>(options.time_limit).count();
  bool no_gpu = false;
  bool json = false;
};

void run(const CheckArguments& arguments) {
  Progress progress;
  CheckOptions options = arguments.options;
  options.model = arguments.model;
  options.use_gpu = !arguments.no_gpu;
  options.time_limit = std::chrono::ceil<std::chrono::milliseconds>(std::chrono::duration<double>(arguments.seconds));
  options.progress = [&](std::size_t done, std::size_t total) {
    progress.update(static_cast<double>(done) / static_cast<double>(total), "checking");
  };
  const CheckReport report = check_library(arguments.library, options);
  progress.clear();
  fmt::print("{}", arguments.json ? to_json(report) : to_string(report));
  if (report.count(CheckOutcome::failed) != 0) throw CLI::RuntimeError(1);
}

}  // namespace

void add_check_command(CLI::App& app) {
  const auto arguments = std::make_shared<CheckArguments>();
  CheckOptions& options = arguments->options;
  CLI::App& command = *app.add_subcommand("check", "Find a TensorRT plugin's bugs before TensorRT does");
  const auto repeatable = [&](const char* flag, std::vector<std::string>& values, const char* form, const char* help) {
    return command.add_option(flag, values, help)->type_name(form)->allow_extra_args(false);
  };
  command.add_option("library", arguments->library, "A plugin library, opgraft's or not")->required();
  repeatable("--name", options.plugins, "PLUGIN", "Check this plugin only");
  command.add_option("--model", arguments->model, "Take attributes and shapes from this ONNX model's nodes")
      ->type_name("FILE");
  repeatable("--input", options.inputs, "[TYPE:]DIM,...", "The next input, such as B,3,224,224; names are dynamic");
  repeatable("--attr", options.attributes, "NAME=VALUE", "An attribute; commas separate the elements of a list");
  repeatable("--range", options.ranges, "NAME=LOW..HIGH", "The range of a dynamic extent (default 1..4)");
  repeatable("--only", options.checks, "CHECK", "Run this check only")->delimiter(',');
  command.add_option("--tensorrt", options.tensorrt, "The major version to play (default: the library's)");
  command.add_flag("--no-gpu", arguments->no_gpu, "Leave the GPU alone");
  add_device_option(command, options.device);
  command.add_option("--time-limit", arguments->seconds, "Seconds after which a check counts as a hang")
      ->check(CLI::Range(0.001, 86400.0).description(""))
      ->capture_default_str();
  command.add_option("-j,--jobs", options.jobs, "Processes at once (default: up to 8, or 2 on a GPU)");
  command.add_flag("--trace", options.trace, "Print each plugin's lifecycle, call by call");
  command.add_flag("--json", arguments->json, "Print the report as JSON");
  command.callback([arguments] { run(*arguments); });
}

}  // namespace opgraft::cli
