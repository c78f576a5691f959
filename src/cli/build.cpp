#include <fmt/format.h>

#include <memory>

#include "cli/commands.hpp"
#include "cli/progress.hpp"
#include "opgraft/engine.hpp"
#include "opgraft/error.hpp"

namespace opgraft::cli {
namespace {

struct BuildArguments {
  std::filesystem::path model;
  std::filesystem::path engine;
  std::vector<std::string> shapes;
  BuildOptions options;
};

void build(BuildArguments arguments) {
  try {
    arguments.options.profiles = parse_profiles(arguments.shapes);
  } catch (const Error& error) {
    throw CLI::ValidationError("--shape", error.what());
  }
  Progress bar;
  arguments.options.progress = [&](const BuildProgress& progress) { bar.update(progress.fraction(), progress.phase); };
  build_engine(arguments.model, arguments.engine, arguments.options);
  bar.clear();
  fmt::print("Built {} with TensorRT {}. To time it:\n  {}\n", arguments.engine.string(), tensorrt_version(),
             trtexec_command(arguments.engine, arguments.options));
}

}  // namespace

void add_build_command(CLI::App& app) {
  const auto arguments = std::make_shared<BuildArguments>();
  BuildOptions& options = arguments->options;
  CLI::App* command = app.add_subcommand("build", "Build a TensorRT engine from an ONNX model");
  command->add_option("model", arguments->model, "An .onnx file")->required();
  command->add_option("-o,--output", arguments->engine, "The engine to write")->required();
  command->add_flag("--fp16", options.fp16, "Compute in half precision");
  command->add_option("--shape", arguments->shapes, "A dynamic input's range, as in x=1x3x64x64:4x3x64x64:8x3x64x64")
      ->type_name("NAME=MIN:OPT:MAX")
      ->allow_extra_args(false);
  const auto read_values = [&options](const std::vector<std::string>& specifications) {
    try {
      options.value_ranges = parse_value_ranges(specifications);
    } catch (const Error& error) {
      throw CLI::ValidationError("--values", error.what());
    }
  };
  command
      ->add_option_function<std::vector<std::string>>(
          "--values", read_values, "The range of an input that decides a shape, as in size=-1x2:-1x4:-1x8")
      ->type_name("NAME=MIN:OPT:MAX")
      ->allow_extra_args(false);
  command->add_option("--timing-cache", options.timing_cache, "Reuse and update this file of kernel timings");
  command->add_option("--plugin", options.plugins, "Also load this operator or plugin library")
      ->allow_extra_args(false);
  command->add_flag("--stock-plugins", options.stock_plugins, "Leave NMS nodes to NVIDIA's plugins");
  command->add_flag("--cublas-and-cudnn", options.cublas_and_cudnn, "Let TensorRT 8 and 10 use those libraries");
  command->callback([arguments] { build(*arguments); });
}

}  // namespace opgraft::cli
