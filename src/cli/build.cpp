#include <fmt/format.h>

#include <memory>

#include "cli/build_output.hpp"
#include "cli/commands.hpp"
#include "cli/table_flags.hpp"
#include "runtime/tensorrt/option_table.hpp"
#include "verify/engines.hpp"

namespace opgraft::cli {
namespace {

struct BuildArguments {
  std::filesystem::path model;
  std::filesystem::path engine;
  BuildOptions options;
};

void build(BuildArguments arguments) {
  Progress bar;
  show_builds(arguments.options, bar, stdout);
  const auto comparison = verify::build_and_compare(arguments.model, arguments.engine, arguments.options);
  bar.clear();
  if (comparison) fmt::print("{}\n", as_sentence(comparison->summary()));
  fmt::print("Built {} with TensorRT {}. To time it:\n  {}\n", arguments.engine.string(), tensorrt_version(),
             trtexec_command(arguments.engine, arguments.options));
}

}  // namespace

void add_build_command(CLI::App& app) {
  const auto arguments = std::make_shared<BuildArguments>();
  CLI::App& command = *app.add_subcommand("build", "Build a TensorRT engine from an ONNX model");
  command.add_option("model", arguments->model, "An .onnx file")->required();
  command.add_option("-o,--output", arguments->engine, "The engine to write")->required();
  add_flags(command, trt::option_table(), arguments->options);
  command.callback([arguments] { build(*arguments); });
}

}  // namespace opgraft::cli
